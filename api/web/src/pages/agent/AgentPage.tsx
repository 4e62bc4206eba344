import { useState } from 'preact/hooks';
import { useAction, useGet } from '../../api/hooks';
import { get, path, request } from '../../api/http';
import type { Api } from '../../api/types';
import { useRoute } from '../../app/router';
import { Form, SaveBar, useDraft } from '../../form/Form';
import { AgentBadge } from '../../ui/Badge';
import { Heading } from '../../ui/Layout';
import { Loaded, Notice } from '../../ui/States';
import { Switcher } from '../../ui/Switcher';
import { toast } from '../../ui/Toast';
import { agents } from '../settings/kinds';
import { Delete } from '../settings/ResourcePage';
import { Copilot } from './Copilot';
import { Editor } from './Editor';
import { Preview } from './Preview';
import { Versions } from './Versions';

export function AgentPage({ id }: { id: string }) {
  return <Loaded from={useGet<Api['Agent']>(path`/v1/agents/${id}`)}>{(agent) => <Agent id={id} initial={agent} />}</Loaded>;
}

function Agent({ id, initial }: { id: string; initial: Api['Agent'] }) {
  const url = path`/v1/agents/${id}`;
  const { query, setQuery } = useRoute();
  const view = query.get('view') ?? 'edit';
  const { saved, draft, dirty, setDraft, settle } = useDraft(initial);
  const [publication, setPublication] = useState<Api['Publication']>();
  const action = useAction();
  const [consulting, setConsulting] = useState(false);

  async function save(publish: boolean) {
    setPublication(undefined);
    // An untouched draft is not sent, so that it cannot undo someone else's change.
    let stored = dirty ? await request<Api['Agent']>('PUT', url, draft) : saved;
    try {
      if (!publish) return toast('Draft saved.');
      setPublication(await request<Api['Publication']>('POST', `${url}/publish`));
      stored = await get(url);
      scrollTo(0, 0);
    } finally {
      settle(stored);
    }
  }

  return (
    <>
      <Heading
        title={saved.name ?? id}
        parent="agents"
        about={
          <>
            <AgentBadge agent={saved} /> {saved.published_version && `Version ${saved.published_version} takes calls`}
          </>
        }
      >
        {saved.published_version && (
          <a class="button" href={path`#/talk?agent=${id}`}>
            Talk to it
          </a>
        )}
        <Delete kind={agents} id={id} />
      </Heading>
      {publication && (
        <Notice tone={publication.warnings.length ? 'warn' : 'good'}>
          <strong>Version {publication.version} is published.</strong>
          {publication.warnings.map(({ field, message }) => (
            <p key={field + message}>
              <code>{field}</code> {message}
            </p>
          ))}
        </Notice>
      )}
      <Switcher label="View" options={['edit', 'preview', 'versions']} value={view} onChange={(next) => setQuery('view', next)} />
      {view !== 'edit' && dirty && <Notice tone="warn">This shows the saved draft, without your unsaved changes.</Notice>}
      <div hidden={view !== 'edit'}>
        <Copilot url={url} dirty={dirty} onBusy={setConsulting} onStored={settle} />
      </div>
      <div hidden={view !== 'edit'} inert={consulting}>
        <Form error={action.error} onSubmit={(button) => action.run(() => save(button === 'publish'))}>
          <Editor agent={draft} onChange={setDraft} />
          <SaveBar dirty={dirty}>
            <button type="submit" aria-disabled={action.busy}>
              Save draft
            </button>
            <button type="submit" value="publish" class="primary" aria-disabled={action.busy}>
              Publish
            </button>
          </SaveBar>
        </Form>
      </div>
      {view === 'preview' && <Preview url={url} />}
      {view === 'versions' && <Versions url={url} draft={saved} onRestored={settle} />}
    </>
  );
}
