import { useEffect, useState } from 'preact/hooks';
import { useAction } from '../../api/hooks';
import { request } from '../../api/http';
import { bodySchema, useOpenApi } from '../../api/openapi';
import type { Api, Fields } from '../../api/types';
import { Properties } from '../../form/Field';
import { Form } from '../../form/Form';
import { editable } from '../../form/order';
import { pretty, words } from '../../ui/format';
import { Card, Facts, Values } from '../../ui/Layout';
import { Loaded, Notice } from '../../ui/States';
import { memoryFacts } from '../call/Details';

/** These are kept with a call, and change nothing that it starts with. */
const unused = ['metadata', 'max_duration_seconds'];

export function Preview({ url }: { url: string }) {
  const schema = bodySchema(useOpenApi(), 'post', '/v1/agents/{id}/preview');
  const [caller, setCaller] = useState<Fields>({});
  const [preview, setPreview] = useState<Api['Preview']>();
  const action = useAction();
  const load = () => action.run(async () => setPreview(await request<Api['Preview']>('POST', `${url}/preview`, caller)));
  useEffect(() => void load(), []);
  return (
    <div class="columns">
      <div class="stack">
        {!action.error && <Loaded from={{ data: preview, reload: load }}>{(data) => <Start preview={data} />}</Loaded>}
      </div>
      <Card title="Who is calling">
        <Form error={action.error} onSubmit={load}>
          <Properties
            schema={schema}
            only={editable(schema).filter((name) => !unused.includes(name))}
            value={caller}
            onChange={setCaller}
          />
          <button type="submit" class="primary" aria-disabled={action.busy}>
            Preview
          </button>
        </Form>
      </Card>
    </div>
  );
}

function Start({ preview }: { preview: Api['Preview'] }) {
  return (
    <>
      {preview.unresolved.length > 0 && (
        <Notice tone="warn">These placeholders have no value, and would stay as written: {preview.unresolved.join(', ')}.</Notice>
      )}
      {preview.notes?.map((note) => (
        <Notice key={note} tone="warn">
          {note}
        </Notice>
      ))}
      <Card title="What the model starts with">
        {preview.messages.map((message, place) => (
          <div key={place}>
            <p class="eyebrow">{words(message.role)}</p>
            <pre>
              {[message.text, ...(message.tool_calls ?? []).map((call) => `${call.name}(${call.arguments})`)].filter(Boolean).join('\n')}
            </pre>
          </div>
        ))}
        <Facts of={memoryFacts(preview.context)} />
      </Card>
      <Card title="Tools">
        {!preview.tools.length && <p class="muted">None.</p>}
        {preview.tools.map((tool) => (
          <details key={tool.name}>
            <summary>
              <code>{tool.name}</code>
            </summary>
            <p>{tool.description}</p>
            <pre>{pretty(tool.parameters)}</pre>
          </details>
        ))}
      </Card>
      <Card title="Variables">
        <Values of={preview.dynamic_variables} />
      </Card>
    </>
  );
}
