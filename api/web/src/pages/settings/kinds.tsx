import type { VNode } from 'preact';
import { path } from '../../api/http';
import type { Api, Fields } from '../../api/types';
import { AgentBadge } from '../../ui/Badge';
import type { Columns } from '../../ui/Table';
import { Deliveries } from './Deliveries';
import { Keyring } from './Keys';
import { TrunkState } from './TrunkState';

export type Resource = Fields & { id?: string; updated_at?: string; secrets_set?: string[] };

/** What the console knows of a kind of resource. Its fields come from the OpenAPI document. */
export interface Kind {
  name: string;
  title: string;
  one: string;
  about: string;
  idHelp?: string;
  /** Its items have no time of change. */
  undated?: true;
  columns: Columns<Resource>;
  /** For a kind with its own editor: what a new one holds, and the only fields asked for. */
  start?: { value: Fields; ask: string[] };
  below?: (id: string) => VNode;
}

const columns = <Name extends keyof Api>(typed: Columns<Api[Name]>) => typed as Columns<Resource>;

export const agents: Kind = {
  name: 'agents',
  title: 'Agents',
  one: 'agent',
  about: 'An agent is a prompt, a voice and its tools. Calls use its published version.',
  start: { value: { config: {} }, ask: ['name'] },
  columns: columns<'Agent'>({
    Name: (agent) => agent.name,
    Channel: (agent) => agent.config.channel,
    Version: (agent) => agent.published_version,
    State: (agent) => <AgentBadge agent={agent} />,
  }),
};

export const providers: Kind = {
  name: 'providers',
  title: 'Providers',
  one: 'provider',
  about: 'A provider recognises speech, runs a language model or speaks.',
  columns: columns<'Provider'>({ Type: (provider) => provider.type, 'Base URL': (provider) => provider.base_url }),
};

export const trunks: Kind = {
  name: 'trunks',
  title: 'Trunks',
  one: 'trunk',
  about: 'A trunk is a carrier or PBX that carries calls over SIP.',
  columns: columns<'Trunk'>({
    'Allowed addresses': (trunk) => trunk.allowed_addresses?.join(', '),
    Address: (trunk) => trunk.address,
    State: (trunk) => <TrunkState of={trunk.state} />,
  }),
};

export const numbers: Kind = {
  name: 'numbers',
  title: 'Numbers',
  one: 'number',
  about: 'A number sends the calls that arrive on a trunk to an agent.',
  idHelp: 'The number itself, such as +14155550100.',
  columns: columns<'Number'>({ Agent: (number) => number.agent_id, Trunk: (number) => number.trunk_id }),
};

export const webhooks: Kind = {
  name: 'webhooks',
  title: 'Webhooks',
  one: 'webhook',
  about: 'A webhook tells your server when calls start, end and are analysed.',
  columns: columns<'Webhook'>({ URL: (webhook) => webhook.url, Events: (webhook) => webhook.events?.join(', ') || 'All' }),
  below: (id) => <Deliveries webhook={id} />,
};

export const tenants: Kind = {
  name: 'tenants',
  title: 'Tenants',
  one: 'tenant',
  about: 'A tenant has resources, calls and contacts that no other sees. Deleting it erases them all.',
  undated: true,
  columns: columns<'Tenant'>({
    Name: (tenant) => tenant.name,
    Numbers: (tenant) => tenant.numbers?.join(', ') || 'None',
    'Calls at once': (tenant) => tenant.limits?.max_calls || 'Any',
  }),
  below: (id) => <Keyring url={path`/v1/tenants/${id}/keys`} route="/v1/tenants/{id}/keys" />,
};

export const secrets: Kind = {
  name: 'secrets',
  title: 'Secrets',
  one: 'secret',
  about: 'A secret is a value that tools can send and nobody can read back.',
  columns: columns<'Secret'>({ Placeholder: (secret) => <code>{`{{secrets.${secret.id}}}`}</code> }),
};
