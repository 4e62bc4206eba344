import { path } from '../../api/http';
import { useRoute } from '../../app/router';
import { when } from '../../ui/format';
import { Heading } from '../../ui/Layout';
import { Empty } from '../../ui/States';
import { type Columns, Table } from '../../ui/Table';
import type { Kind, Resource } from './kinds';
import { NewResource } from './NewResource';

export function ResourceList({ kind }: { kind: Kind }) {
  if (useRoute().query.has('new')) return <NewResource kind={kind} />;
  const add = `#/${kind.name}?new`;
  const columns: Columns<Resource> = {
    ID: ({ id = '' }) => <a href={path`#/${kind.name}/${id}`}>{id}</a>,
    ...kind.columns,
    ...(!kind.undated && { Updated: (resource: Resource) => when(resource.updated_at) }),
  };
  return (
    <>
      <Heading title={kind.title} about={kind.about}>
        <a class="button primary" href={add}>
          New {kind.one}
        </a>
      </Heading>
      <Table
        url={`/v1/${kind.name}`}
        columns={columns}
        empty={
          <Empty title={`No ${kind.name} yet`}>
            <a href={add}>Add the first {kind.one}</a>.
          </Empty>
        }
      />
    </>
  );
}
