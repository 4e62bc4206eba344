import { path } from '../../api/http';
import type { Api } from '../../api/types';
import { pretty, words } from '../../ui/format';
import { Card, Facts, Values } from '../../ui/Layout';
import type { Call } from './useCall';

const links = (ids?: string[] | null) =>
  ids?.map((id) => (
    <p key={id}>
      <a href={path`#/calls/${id}`}>
        <code>…{id.slice(-12)}</code>
      </a>
    </p>
  ));

/** Which earlier calls the model is told about. */
export const memoryFacts = (context?: Api['Context'] | null) => ({
  Memory: context ? words(context.mode) : undefined,
  'Loaded calls': links(context?.loaded_calls),
  'Did not fit': links(context?.left_out_calls),
});

export function Details({ call }: { call: Call }) {
  return (
    <Card title="Details">
      <Facts
        of={{
          Agent: call.agent_id && (
            <>
              <a href={path`#/agents/${call.agent_id}`}>{call.agent_id}</a> {call.agent_version && `v${call.agent_version}`}
            </>
          ),
          Handoffs: call.handoffs?.map((handoff) => (
            <p key={handoff.at}>
              {handoff.from_agent_id} → {handoff.to_agent_id}
            </p>
          )),
          Contact: call.contact_id && <a href={path`#/contacts/${call.contact_id}`}>Open</a>,
          From: call.from_number,
          To: call.to_number,
          Trunk: call.trunk_id,
          ...memoryFacts(call.context),
          ID: <code>{call.id}</code>,
        }}
      />
    </Card>
  );
}

/** What the call was given, and what it learnt. */
export function Inputs({ call }: { call: Call }) {
  const { timeline: _, ...record } = call;
  return (
    <Card>
      <details open>
        <summary>Variables</summary>
        <Values of={call.dynamic_variables} />
      </details>
      <details open>
        <summary>Userdata</summary>
        <Values of={call.userdata} />
      </details>
      {call.prompt && (
        <details>
          <summary>Prompt</summary>
          <pre>{call.prompt}</pre>
        </details>
      )}
      <details>
        <summary>Whole record</summary>
        <pre>{pretty(record)}</pre>
      </details>
    </Card>
  );
}
