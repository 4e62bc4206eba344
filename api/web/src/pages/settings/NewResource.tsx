import { useState } from 'preact/hooks';
import { useAction } from '../../api/hooks';
import { getAll, Problem, path, request } from '../../api/http';
import { bodySchema, useOpenApi } from '../../api/openapi';
import type { Fields } from '../../api/types';
import { replace } from '../../app/router';
import { Properties } from '../../form/Field';
import { Form, SaveBar, useDraft } from '../../form/Form';
import { Text } from '../../form/scalars';
import { Card, Heading } from '../../ui/Layout';
import { toast } from '../../ui/Toast';
import type { Kind, Resource } from './kinds';

export function NewResource({ kind }: { kind: Kind }) {
  const schema = bodySchema(useOpenApi(), 'put', `/v1/${kind.name}/{id}`);
  const [id, setId] = useState<string>();
  const { draft, dirty, setDraft } = useDraft<Fields>(kind.start?.value ?? {});
  const action = useAction();
  async function create() {
    // PUT would replace one that exists. A dry run gives the id as the node spells it.
    const { id: spelled = '' } = await request<Resource>('PUT', path`/v1/${kind.name}/${id ?? ''}?dry_run=true`, draft);
    if ((await getAll<Resource>(`/v1/${kind.name}`)).some((other) => other.id === spelled)) {
      throw new Problem(409, { errors: [{ location: 'path.id', message: `belongs to another ${kind.one}; choose a new one` }] });
    }
    await request('PUT', path`/v1/${kind.name}/${spelled}`, draft);
    replace(path`#/${kind.name}/${spelled}`);
    toast('Created.');
  }
  return (
    <>
      <Heading title={`New ${kind.one}`} parent={kind.name} about={kind.about} />
      <Form error={action.error} onSubmit={() => action.run(create)}>
        <Card>
          <div class="fields">
            <Text
              name="id"
              at="path.id"
              required
              schema={{ description: kind.idHelp ?? 'What the API calls it. It cannot be changed later.' }}
              value={id}
              onChange={setId}
            />
          </div>
          <Properties schema={schema} only={kind.start?.ask} value={draft} onChange={setDraft} />
        </Card>
        <SaveBar dirty={dirty}>
          <button type="submit" class="primary" aria-disabled={action.busy}>
            Create
          </button>
        </SaveBar>
      </Form>
    </>
  );
}
