import { useState } from 'preact/hooks';
import { useAction } from '../../api/hooks';
import { request } from '../../api/http';
import { bodySchema, useOpenApi } from '../../api/openapi';
import type { Fields } from '../../api/types';
import { Properties } from '../../form/Field';
import { Form, useDraft } from '../../form/Form';
import { confirm, type Question } from '../../ui/Confirm';
import { Card } from '../../ui/Layout';
import { ShownOnce } from '../../ui/ShownOnce';

type Props = { title: string; route: string; url?: string; verb: string; ask?: Question; onMade?: () => void };

/** The form of a POST whose answer holds a secret that is shown once. */
export function SecretMaker({ title, route, url = route, verb, ask, onMade }: Props) {
  const schema = bodySchema(useOpenApi(), 'post', route);
  const { draft, setDraft } = useDraft<Fields>({});
  const [secret, setSecret] = useState<string>();
  const action = useAction();
  async function make() {
    if (ask && !(await confirm(ask))) return;
    const made = await request<{ secret: string }>('POST', url, draft);
    setSecret(made.secret);
    setDraft({});
    onMade?.();
  }
  return (
    <Card title={title}>
      <Form error={action.error} onSubmit={() => action.run(make)}>
        <Properties schema={schema} value={draft} onChange={setDraft} />
        <div class="row end">
          <button type="submit" class="primary" aria-disabled={action.busy}>
            {verb}
          </button>
        </div>
      </Form>
      {secret && <ShownOnce secret={secret} />}
    </Card>
  );
}
