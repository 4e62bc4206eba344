import { useState } from 'preact/hooks';
import { request } from '../api/http';
import { forgetKey, keyIsFromLink } from '../api/session';
import { Brand } from '../ui/Layout';
import { Switcher } from '../ui/Switcher';
import { mayLeave } from './router';
import { sections } from './sections';
import { useStore } from './store';
import { theme, themes } from './theme';

async function signOut() {
  if (!(await mayLeave())) return;
  try {
    if (keyIsFromLink()) await request('DELETE', '/v1/keys/current');
    forgetKey();
  } catch {
    forgetKey('This browser has forgotten its key, but the node could not revoke it.');
  }
}

export function Navigation({ current }: { current: string }) {
  const [open, setOpen] = useState(false);
  return (
    <header class="sidebar" data-open={open}>
      <button type="button" class="skip" onClick={() => document.querySelector('h1')?.focus()}>
        Skip to the page
      </button>
      <div class="row spread">
        <Brand />
        <button type="button" class="menu" aria-expanded={open} onClick={() => setOpen(!open)}>
          Menu
        </button>
      </div>
      <nav aria-label="Pages">
        {[...new Set(sections.map(({ group }) => group))].map((group) => (
          <div key={group}>
            <p class="eyebrow">{group}</p>
            {sections
              .filter((section) => section.group === group)
              .map(({ name, title }) => (
                <a key={name} href={`#/${name}`} aria-current={name === current ? 'page' : undefined} onClick={() => setOpen(false)}>
                  {title}
                </a>
              ))}
          </div>
        ))}
      </nav>
      <footer>
        <Switcher label="Theme" options={themes} value={useStore(theme)} onChange={theme.set} />
        <button type="button" class="quiet" onClick={signOut}>
          Sign out
        </button>
      </footer>
    </header>
  );
}
