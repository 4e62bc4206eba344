import { path, withQuery } from '../api/http';
import type { Api } from '../api/types';
import { useRoute } from '../app/router';
import { Search } from '../ui/Filters';
import { contactTitle, when } from '../ui/format';
import { Heading } from '../ui/Layout';
import { Empty } from '../ui/States';
import { type Columns, Table } from '../ui/Table';

const columns: Columns<Api['Contact']> = {
  Contact: (contact) => <a href={path`#/contacts/${contact.id}`}>{contactTitle(contact)}</a>,
  'Our number': (contact) => contact.our_number,
  Userdata: (contact) => Object.keys(contact.userdata ?? {}).join(', '),
  'Last call': (contact) => when(contact.last_call_at),
};

export function Contacts() {
  const { query } = useRoute();
  const empty = query.size ? (
    <Empty title="Nobody matches">Give the whole number or key.</Empty>
  ) : (
    <Empty title="No contacts yet">A person appears here after their first call or message.</Empty>
  );
  return (
    <>
      <Heading title="Contacts" about="The people whom your agents remember." />
      <search class="filters">
        <Search name="number" label="Number" hint="A whole number or extension" />
        <Search name="contact_key" label="Contact key" />
      </search>
      <Table
        url={withQuery('/v1/contacts', { number: query.get('number'), contact_key: query.get('contact_key') })}
        columns={columns}
        empty={empty}
      />
    </>
  );
}
