import { path, request, withQuery } from '../../api/http';
import type { Api } from '../../api/types';
import { useRoute } from '../../app/router';
import { Action } from '../../ui/Action';
import { Badge } from '../../ui/Badge';
import { Filter } from '../../ui/Filters';
import { when } from '../../ui/format';
import { Card } from '../../ui/Layout';
import { Empty } from '../../ui/States';
import { type Columns, Table } from '../../ui/Table';

const columns: Columns<Api['Delivery']> = {
  Event: (delivery) => <a href={path`#/calls/${delivery.call_id}`}>{delivery.type}</a>,
  Status: (delivery) => <Badge of={delivery.status} />,
  Attempts: (delivery) => delivery.attempts,
  'Last result': (delivery) => delivery.last_result,
  Created: (delivery) => when(delivery.created_at),
  Action: ({ id, webhook_id }, reload) => (
    <Action done="On its way." run={() => request('POST', path`/v1/webhooks/${webhook_id}/deliveries/${id}/resend`).then(reload)}>
      Resend
    </Action>
  ),
};

export function Deliveries({ webhook }: { webhook: string }) {
  const url = withQuery(path`/v1/webhooks/${webhook}/deliveries`, { status: useRoute().query.get('status') });
  return (
    <Card title="Deliveries" actions={<Filter name="status" options={['pending', 'delivered', 'failed']} />}>
      <Table
        url={url}
        columns={columns}
        everyMs={3000}
        empty={<Empty title="No deliveries">Each event that is sent to this webhook is listed here.</Empty>}
      />
    </Card>
  );
}
