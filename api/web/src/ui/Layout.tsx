import type { ComponentChildren } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import { words } from './format';

export const Brand = () => (
  <span class="brand">
    <img src="/console/icon.svg" alt="" width={28} height={28} />
    Offhook
  </span>
);

type HeadingProps = { title: string; about?: ComponentChildren; parent?: string; children?: ComponentChildren };

/** A page's heading and actions. It takes the focus, so that a screen reader announces the new page. */
export function Heading({ title, about, parent, children }: HeadingProps) {
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => {
    document.title = `${title} · Offhook`;
    heading.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [title]);
  return (
    <header class="heading row spread">
      <div>
        {parent && (
          <a class="eyebrow" href={`#/${parent}`}>
            ← {words(parent)}
          </a>
        )}
        <h1 ref={heading} tabIndex={-1}>
          {title}
        </h1>
        {about && <p class="row muted">{about}</p>}
      </div>
      <div class="row">{children}</div>
    </header>
  );
}

export function Card({ title, actions, children }: { title?: string; actions?: ComponentChildren; children: ComponentChildren }) {
  return (
    <section class="card stack">
      {title && (
        <header class="row spread">
          <h2>{title}</h2>
          {actions}
        </header>
      )}
      {children}
    </section>
  );
}

/** Names and their values. Those with no value are left out. */
export function Facts({ of }: { of: Record<string, ComponentChildren> }) {
  return (
    <dl class="facts">
      {Object.entries(of).map(
        ([name, value]) =>
          value !== undefined && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

/** Users' own keys and values, such as variables. */
export function Values({ of }: { of?: Record<string, unknown> | null }) {
  const entries = Object.entries(of ?? {}).map(([name, value]) => [name, typeof value === 'string' ? value : JSON.stringify(value)]);
  return entries.length ? <Facts of={Object.fromEntries(entries)} /> : <p class="muted">None.</p>;
}
