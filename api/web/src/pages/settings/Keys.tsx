import { useState } from 'preact/hooks';
import { path, request } from '../../api/http';
import type { Api } from '../../api/types';
import { Action } from '../../ui/Action';
import { Badge } from '../../ui/Badge';
import { when } from '../../ui/format';
import { Heading } from '../../ui/Layout';
import { Empty } from '../../ui/States';
import { type Columns, Table } from '../../ui/Table';
import { SecretMaker } from './SecretMaker';

const columns = (url: string): Columns<Api['Key']> => ({
  Name: (key) => key.name || key.id,
  Scope: (key) => <Badge of={key.scope} />,
  'Limited to': (key) => [key.agent_id, ...(key.origins ?? [])].filter(Boolean).join(', '),
  Created: (key) => when(key.created_at),
  Expires: (key) => when(key.expires_at),
  Action: (key, reload) =>
    key.source !== 'node' && (
      <Action
        ask={{ title: `Revoke the key ${key.name || key.id}?`, text: 'Whatever uses it stops working.', verb: 'Revoke' }}
        done="Revoked."
        run={() => request('DELETE', url + path`/${key.id}`).then(reload)}
      >
        Revoke
      </Action>
    ),
});

export function Keys() {
  return (
    <>
      <Heading
        title="API keys"
        about="A full key does anything, a read key only looks, and a publishable key lets a web page call one agent."
      />
      <Keyring url="/v1/keys" />
    </>
  );
}

/** Lists and makes the keys at url. */
export function Keyring({ url, route = url }: { url: string; route?: string }) {
  const [made, setMade] = useState(0);
  return (
    <>
      <Table url={url} version={made} columns={columns(url)} empty={<Empty title="No keys yet">Make one below.</Empty>} />
      <SecretMaker title="New key" url={url} route={route} verb="Create key" onMade={() => setMade(made + 1)} />
    </>
  );
}
