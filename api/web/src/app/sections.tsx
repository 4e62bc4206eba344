import type { VNode } from 'preact';
import { AgentPage } from '../pages/agent/AgentPage';
import { Calls } from '../pages/Calls';
import { Contact } from '../pages/Contact';
import { Contacts } from '../pages/Contacts';
import { CallPage } from '../pages/call/CallPage';
import { Reference } from '../pages/docs/Reference';
import { Health } from '../pages/Health';
import { Admission } from '../pages/settings/Admission';
import { Audit } from '../pages/settings/Audit';
import { Keys } from '../pages/settings/Keys';
import { agents, type Kind, numbers, providers, secrets, tenants, trunks, webhooks } from '../pages/settings/kinds';
import { ResourceList } from '../pages/settings/ResourceList';
import { ResourcePage } from '../pages/settings/ResourcePage';
import { Retention } from '../pages/settings/Retention';
import { Signing } from '../pages/settings/Signing';
import { Talk } from '../pages/talk/Talk';

/** An entry of the menu: its page at #/NAME, and its items' at #/NAME/ID. */
type Section = { group: string; name: string; title: string; page: () => VNode; item?: (id: string) => VNode };

const resource = (group: string, kind: Kind): Section => ({
  group,
  name: kind.name,
  title: kind.title,
  page: () => <ResourceList kind={kind} />,
  item: (id) => <ResourcePage kind={kind} id={id} />,
});

export const sections: Section[] = [
  { group: 'Desk', name: 'talk', title: 'Talk', page: () => <Talk /> },
  { group: 'Desk', name: 'calls', title: 'Calls', page: () => <Calls />, item: (id) => <CallPage id={id} /> },
  { group: 'Desk', name: 'contacts', title: 'Contacts', page: () => <Contacts />, item: (id) => <Contact id={id} /> },
  { ...resource('Desk', agents), item: (id) => <AgentPage id={id} /> },
  resource('Wiring', providers),
  resource('Wiring', trunks),
  resource('Wiring', numbers),
  resource('Wiring', webhooks),
  { group: 'Wiring', name: 'admission', title: 'Admission hook', page: () => <Admission /> },
  resource('Access', secrets),
  { group: 'Access', name: 'signing', title: 'Signing secret', page: () => <Signing /> },
  { group: 'Access', name: 'keys', title: 'API keys', page: () => <Keys /> },
  { group: 'Access', name: 'retention', title: 'Retention', page: () => <Retention /> },
  { group: 'Access', name: 'audit', title: 'Audit log', page: () => <Audit /> },
  resource('Node', tenants),
  { group: 'Node', name: 'health', title: 'Health', page: () => <Health /> },
  { group: 'Node', name: 'docs', title: 'API reference', page: () => <Reference /> },
];
