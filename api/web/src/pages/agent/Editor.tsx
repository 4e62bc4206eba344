import { bodySchema, resolve, useOpenApi } from '../../api/openapi';
import type { Api } from '../../api/types';
import { Properties } from '../../form/Field';
import { editable } from '../../form/order';
import { Card } from '../../ui/Layout';
import { toast } from '../../ui/Toast';

type Config = Api['AgentConfig'];
type Chapter = { title: string; about: string; fields: string[] };

const opening = ['greeting', 'prompt', 'default_variables', 'channel', 'language'];
const chapters: Chapter[] = [
  { title: 'Models', about: 'What hears, thinks and speaks', fields: ['stt', 'llm', 'tts'] },
  {
    title: 'Tools',
    about: 'What it can do, and whom it can pass a call to',
    fields: ['builtin_tools', 'tools', 'mcp_servers', 'handoffs', 'transfers'],
  },
  { title: 'Memory and analysis', about: 'What it knows of earlier calls, and draws from this one', fields: ['conversation', 'analysis'] },
];
const placed = [...opening, ...chapters.flatMap(({ fields }) => fields)];

/** A briefing is made of summaries, so picking it switches on the analysis that writes them. */
function withSummaries(before: Config, after: Config): Config {
  if (after.conversation?.context !== 'summary' || before.conversation?.context === 'summary') return after;
  toast('Analysis and its summary are on, because this memory needs them.');
  return { ...after, analysis: { ...after.analysis, enabled: true, summary: true } };
}

/** Every field of an agent. Those that no chapter names go in the last. */
export function Editor({ agent, onChange }: { agent: Api['Agent']; onChange: (agent: Api['Agent']) => void }) {
  const api = useOpenApi();
  const schema = bodySchema(api, 'put', '/v1/agents/{id}');
  const config = resolve(api, schema.properties?.config);
  const rest = {
    title: 'Call handling',
    about: 'Pauses, limits, and all other settings',
    fields: editable(config).filter((name) => !placed.includes(name)),
  };
  const settings = (only: string[]) => (
    <Properties
      schema={config}
      at="body.config"
      only={only}
      value={agent.config}
      onChange={(next) => onChange({ ...agent, config: withSummaries(agent.config, next) })}
    />
  );
  return (
    <>
      <Card>
        <Properties
          schema={schema}
          only={editable(schema).filter((name) => name !== 'config')}
          value={agent}
          onChange={(next) => onChange(next as Api['Agent'])}
        />
        {settings(opening)}
      </Card>
      {[...chapters, rest].map(({ title, about, fields }, place) => (
        <details key={title} class="card chapter" open={place === 0}>
          <summary>
            <h2>{title}</h2> <span class="muted">{about}</span>
          </summary>
          {settings(fields)}
        </details>
      ))}
    </>
  );
}
