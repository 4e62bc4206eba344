import { get, path, request } from '../../api/http';
import { replace } from '../../app/router';
import { Action } from '../../ui/Action';
import { CallBadge } from '../../ui/Badge';
import { Composer } from '../../ui/Composer';
import { callTitle, elapsed, when, words } from '../../ui/format';
import { Card, Heading } from '../../ui/Layout';
import { Loaded, Notice } from '../../ui/States';
import { saveFile } from '../../ui/saveFile';
import { Analysis } from './Analysis';
import { Details, Inputs } from './Details';
import { Ladder } from './Ladder';
import { Quality } from './Quality';
import { Timeline } from './Timeline';
import { useCall } from './useCall';
import { Waterfall } from './Waterfall';

const hangingUp = { title: 'Hang up this call?', text: 'It ends at once, with no goodbye.', verb: 'Hang up' };
const erasure = {
  title: 'Erase this call?',
  text: 'Its timeline, analysis and recording go too, and a live call is ended. This cannot be undone.',
  verb: 'Erase',
};

async function saveScript(id: string) {
  const { yaml } = await get<{ yaml: string }>(path`/v1/calls/${id}/script`);
  saveFile(`${id}.test.yaml`, 'application/yaml', yaml);
}

export function CallPage({ id }: { id: string }) {
  const record = useCall(id);
  return (
    <Loaded from={record}>
      {(call) => (
        <>
          <Heading
            title={callTitle(call)}
            parent="calls"
            about={
              <>
                <CallBadge call={call} />
                {[words(call.direction), when(call.created_at), call.answered_at && elapsed(call.answered_at, call.ended_at)]
                  .filter(Boolean)
                  .join(' · ')}
              </>
            }
          >
            {call.status !== 'ended' && (
              <Action ask={hangingUp} run={() => request('POST', path`/v1/sip/calls/${id}/hangup`)}>
                Hang up
              </Action>
            )}
            {call.status === 'ended' && call.answered_at && call.trunk_id && <Action run={() => saveScript(id)}>Save as a test</Action>}
            <Action ask={erasure} done="Erased." run={() => request('DELETE', path`/v1/calls/${id}`).then(() => replace('#/calls'))}>
              Erase
            </Action>
          </Heading>
          {call.end_detail && <Notice tone="warn">{call.end_detail}</Notice>}
          <div class="columns">
            <div class="stack">
              <Card title="Timeline">
                <Timeline call={call} reload={record.reload} />
                {call.status === 'active' && call.direction !== 'text' && (
                  <Composer
                    label="Words for the agent to say"
                    verb="Say"
                    send={(text) => request('POST', path`/v1/sip/calls/${id}/say`, { text })}
                  />
                )}
              </Card>
              <Waterfall timeline={call.timeline} />
              {call.trunk_id && <Ladder call={call} />}
            </div>
            <div class="stack">
              <Analysis call={call} reload={record.reload} />
              <Details call={call} />
              {call.quality && <Quality of={call.quality} />}
              <Inputs call={call} />
            </div>
          </div>
        </>
      )}
    </Loaded>
  );
}
