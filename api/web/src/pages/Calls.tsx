import { useAll } from '../api/hooks';
import { path, withQuery } from '../api/http';
import { useOpenApi } from '../api/openapi';
import type { Api } from '../api/types';
import { useRoute } from '../app/router';
import { Badge, CallBadge } from '../ui/Badge';
import { Filter, Search } from '../ui/Filters';
import { callTitle, elapsed, when, words } from '../ui/format';
import { Heading } from '../ui/Layout';
import { Empty } from '../ui/States';
import { type Columns, Table } from '../ui/Table';

const columns: Columns<Api['CallSummary']> = {
  Call: (call) => (
    <>
      <a href={path`#/calls/${call.id}`}>{callTitle(call)}</a>
      <p class="excerpt">{call.analysis?.summary ?? words(call.direction)}</p>
    </>
  ),
  Agent: (call) => call.agent_id,
  Status: (call) => (
    <a
      href={withQuery('#/calls', call.end_reason ? { end_reason: call.end_reason } : { status: call.status })}
      title="Show calls like this"
    >
      <CallBadge call={call} />
    </a>
  ),
  Outcome: (call) => call.analysis?.outcome && <Badge of={call.analysis.outcome} />,
  Length: (call) => call.answered_at && elapsed(call.answered_at, call.ended_at),
  Started: (call) => when(call.created_at),
};

export function Calls() {
  const { query } = useRoute();
  const parameters = useOpenApi().paths['/v1/calls']?.get?.parameters ?? [];
  const agents = useAll<{ id: string }>('/v1/agents').data ?? [];
  const url = withQuery('/v1/calls', Object.fromEntries(parameters.map(({ name }) => [name, query.get(name)])));
  const narrowed = [...query].filter(([name]) => name !== 'q').map(([name, value]) => `${name} ${value}`);
  const empty = query.size ? (
    <Empty title="No call matches">Try other words, or clear the filters.</Empty>
  ) : (
    <Empty title="No calls yet">
      <a href="#/talk">Talk to an agent</a>, or ring one of your <a href="#/numbers">numbers</a>.
    </Empty>
  );
  return (
    <>
      <Heading title="Calls" about={narrowed.length ? `Only those with ${narrowed.join(', ')}.` : 'Live and past, the newest first.'}>
        {query.size > 0 && (
          <a class="button" href="#/calls">
            Clear filters
          </a>
        )}
      </Heading>
      <search class="filters">
        <Search name="q" label="Search" hint="A number, a call’s ID, or words said" />
        {parameters.map(({ name, schema }) => schema.enum && <Filter key={name} name={name} options={schema.enum} />)}
        <Filter name="agent_id" options={agents.map(({ id }) => id)} spell={String} />
      </search>
      <Table url={url} columns={columns} empty={empty} everyMs={query.has('q') ? 0 : 2000} />
    </>
  );
}
