import type { Api } from '../../api/types';
import { when } from '../../ui/format';
import { Heading } from '../../ui/Layout';
import { Empty } from '../../ui/States';
import { type Columns, Table } from '../../ui/Table';

const columns: Columns<Api['AuditEntry']> = {
  When: (entry) => when(entry.at),
  What: (entry) => entry.action,
  Subject: (entry) => entry.subject,
  Tenant: (entry) => entry.tenant,
  Key: (entry) => entry.key_id ?? 'The node',
};

export function Audit() {
  return (
    <>
      <Heading title="Audit log" about="Who changed, exported or erased what, newest first." />
      <Table url="/v1/audit" columns={columns} empty={<Empty title="Nothing yet">Each change is listed here.</Empty>} />
    </>
  );
}
