import { useAction, useGet } from '../../api/hooks';
import { path, request } from '../../api/http';
import { bodySchema, useOpenApi } from '../../api/openapi';
import { replace } from '../../app/router';
import { Properties } from '../../form/Field';
import { Form, SaveBar, useDraft } from '../../form/Form';
import { Action } from '../../ui/Action';
import { Card, Heading } from '../../ui/Layout';
import { Loaded } from '../../ui/States';
import { toast } from '../../ui/Toast';
import type { Kind, Resource } from './kinds';

export function ResourcePage({ kind, id }: { kind: Kind; id: string }) {
  const url = path`/v1/${kind.name}/${id}`;
  return (
    <Loaded from={useGet<Resource>(url)}>
      {(resource) => (
        <>
          <Heading title={id} parent={kind.name} about={kind.about}>
            <Delete kind={kind} id={id} />
          </Heading>
          <ResourceForm url={url} route={`/v1/${kind.name}/{id}`} initial={resource} />
          {kind.below?.(id)}
        </>
      )}
    </Loaded>
  );
}

export function Delete({ kind, id }: { kind: Kind; id: string }) {
  const ask = { title: `Delete the ${kind.one} ${id}?`, text: 'This cannot be undone.', verb: 'Delete' };
  return (
    <Action ask={ask} done="Deleted." run={() => request('DELETE', path`/v1/${kind.name}/${id}`).then(() => replace(`#/${kind.name}`))}>
      Delete
    </Action>
  );
}

/** Edits what is PUT to url, by the schema of its route. */
export function ResourceForm({
  url,
  route = url,
  initial,
  onSaved,
}: {
  url: string;
  route?: string;
  initial: Resource;
  onSaved?: () => void;
}) {
  const schema = bodySchema(useOpenApi(), 'put', route);
  const { saved, draft, dirty, setDraft, settle } = useDraft(initial);
  const action = useAction();
  async function save() {
    settle(await request<Resource>('PUT', url, draft));
    toast('Saved.');
    onSaved?.();
  }
  return (
    <Form error={action.error} secretsSet={saved.secrets_set} onSubmit={() => action.run(save)}>
      <Card>
        <Properties schema={schema} value={draft} onChange={setDraft} />
      </Card>
      <SaveBar dirty={dirty}>
        <button type="submit" class="primary" aria-disabled={action.busy}>
          Save
        </button>
      </SaveBar>
    </Form>
  );
}
