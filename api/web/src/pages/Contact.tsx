import { useAction, useGet } from '../api/hooks';
import { get, path, request } from '../api/http';
import { type Api, isFields } from '../api/types';
import { replace } from '../app/router';
import { Form, useDraft } from '../form/Form';
import { Json } from '../form/scalars';
import { Action } from '../ui/Action';
import { contactTitle, pretty, when } from '../ui/format';
import { Card, Facts, Heading } from '../ui/Layout';
import { Empty, Loaded } from '../ui/States';
import { saveFile } from '../ui/saveFile';
import { type Columns, Table } from '../ui/Table';
import { toast } from '../ui/Toast';

const conversations: Columns<Api['Conversation']> = {
  Started: (conversation) => when(conversation.started_at),
  Calls: (conversation) => conversation.call_count,
  Timeline: (conversation) => <a href={path`#/calls/${conversation.last_call_id}`}>Latest call</a>,
};

const erasure = { title: 'Erase this person?', text: 'Their calls, timelines and userdata go too. This cannot be undone.', verb: 'Erase' };

export function Contact({ id }: { id: string }) {
  const url = path`/v1/contacts/${id}`;
  async function download() {
    saveFile(`${id}.json`, 'application/json', pretty(await get(`${url}/export`)));
  }
  return (
    <Loaded from={useGet<Api['Contact']>(url)}>
      {(contact) => (
        <>
          <Heading title={contactTitle(contact)} parent="contacts" about={contact.single_use && 'No later call will find this person.'}>
            <a class="button" href={path`#/calls?contact_id=${id}`}>
              All calls
            </a>
            <Action run={download}>Export</Action>
            <Action ask={erasure} done="Erased." run={() => request('DELETE', url).then(() => replace('#/contacts'))}>
              Erase
            </Action>
          </Heading>
          <div class="columns">
            <div class="stack">
              <Card title="Conversations">
                <Table
                  url={`${url}/conversations`}
                  columns={conversations}
                  empty={<Empty title="No conversations">Their calls were erased.</Empty>}
                />
              </Card>
              <Userdata url={url} initial={contact.userdata} />
            </div>
            <Card title="Details">
              <Facts
                of={{
                  'Our number': contact.our_number,
                  Trunk: contact.trunk_id,
                  'First seen': when(contact.created_at),
                  'Last call': when(contact.last_call_at),
                  ID: <code>{id}</code>,
                }}
              />
            </Card>
          </div>
        </>
      )}
    </Loaded>
  );
}

/** The RFC 7396 patch from one value to another. It leaves alone what a call has set meanwhile. */
function mergePatch(from: unknown, to: unknown): unknown {
  if (!isFields(from) || !isFields(to)) return to ?? null;
  const changed = Object.keys({ ...from, ...to }).filter((key) => pretty(from[key]) !== pretty(to[key]));
  return Object.fromEntries(changed.map((key) => [key, mergePatch(from[key], to[key])]));
}

function Userdata({ url, initial }: { url: string; initial: unknown }) {
  const { saved, draft, dirty, setDraft, settle } = useDraft(initial);
  const action = useAction();
  async function save() {
    settle((await request<Api['Contact']>('PATCH', url, { userdata: mergePatch(saved, draft ?? {}) })).userdata);
    toast('Saved.');
  }
  return (
    <Card title="What agents know">
      <Form error={action.error} onSubmit={() => action.run(save)}>
        <Json name="userdata" at="body.userdata" schema={{}} value={draft} onChange={setDraft} />
        <div class="row end">
          <button type="submit" class={dirty ? 'primary' : ''}>
            Save
          </button>
        </div>
      </Form>
    </Card>
  );
}
