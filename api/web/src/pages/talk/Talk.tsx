import { useState } from 'preact/hooks';
import { useAll } from '../../api/hooks';
import type { Api } from '../../api/types';
import { useRoute } from '../../app/router';
import { Pairs } from '../../form/collections';
import { Choice, Text } from '../../form/scalars';
import { Card, Heading } from '../../ui/Layout';
import { Empty, Loaded, Notice } from '../../ui/States';
import { Chat } from './Chat';
import { Voice } from './Voice';

/** Who is called, and with what. */
export type Setup = Pick<Api['ChatRequest'], 'agent_id' | 'contact_key' | 'dynamic_variables'>;

export function Talk() {
  const agents = useAll<Api['Agent'] & { id: string }>('/v1/agents');
  const { query, setQuery } = useRoute();
  const [key, setKey] = useState<string>();
  const [variables, setVariables] = useState<Record<string, string>>();
  return (
    <>
      <Heading title="Talk" about="Try a published agent as a caller would." />
      <Loaded from={agents}>
        {(all) => {
          const published = all.filter((agent) => agent.published_version);
          const wanted = query.get('agent');
          const agent = published.find(({ id }) => id === wanted) ?? published[0];
          if (!agent)
            return (
              <Empty title="Nobody to talk to yet">
                <a href="#/agents">Build an agent</a> and publish it, then come back.
              </Empty>
            );
          const Conversation = agent.config.channel === 'text' ? Chat : Voice;
          return (
            <div class="columns">
              <div class="stack">
                {wanted && wanted !== agent.id && <Notice tone="warn">There is no published agent called {wanted}.</Notice>}
                <Conversation
                  key={agent.id}
                  name={agent.name ?? agent.id}
                  setup={{ agent_id: agent.id, contact_key: key, dynamic_variables: variables }}
                />
              </div>
              <Card title="Setup">
                <Choice
                  name="agent"
                  at="agent"
                  required
                  schema={{ enum: published.map(({ id }) => id) }}
                  value={agent.id}
                  onChange={(id) => setQuery('agent', id ?? '')}
                />
                {agent.unpublished_changes && (
                  <Notice tone="warn">Version {agent.published_version} answers. The draft has changes that are not published.</Notice>
                )}
                <Text
                  name="contact_key"
                  at="contact_key"
                  schema={{ description: 'Use the same key again and the agent knows you.' }}
                  value={key}
                  onChange={setKey}
                />
                <Pairs
                  name="variables"
                  at="variables"
                  schema={{ description: defaults(agent) }}
                  value={variables}
                  onChange={setVariables}
                />
              </Card>
            </div>
          );
        }}
      </Loaded>
    </>
  );
}

function defaults(agent: Api['Agent']) {
  const names = Object.keys(agent.config.default_variables ?? {});
  return names.length ? `The agent has defaults for ${names.join(', ')}.` : 'Values for the placeholders in its prompt.';
}
