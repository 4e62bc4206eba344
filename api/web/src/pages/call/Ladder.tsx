import { useEffect } from 'preact/hooks';
import { useGet } from '../../api/hooks';
import { path } from '../../api/http';
import type { Api } from '../../api/types';
import { Card } from '../../ui/Layout';
import { Loaded } from '../../ui/States';
import type { Call } from './useCall';

/** A request's method, or a response's status. */
function label(text: string) {
  const [first, ...rest] = (text.split(/\r?\n/, 1)[0] ?? '').split(' ');
  return first === 'SIP/2.0' ? rest.join(' ') : first;
}

function Rungs({ messages }: { messages: Api['SIPMessage'][] }) {
  const start = messages[0]?.at;
  if (!start) return <p class="muted">None yet.</p>;
  return (
    <div class="ladder">
      {messages.map((message, i) => (
        <div key={i}>
          {message.peer !== messages[i - 1]?.peer && (
            <p class="row spread muted">
              <span>Offhook</span>
              <code>{message.peer}</code>
            </p>
          )}
          <details>
            <summary class={message.outgoing ? 'sent' : 'received'} title={`${message.outgoing ? 'To' : 'From'} ${message.peer}`}>
              <time class="muted">{((Date.parse(message.at) - Date.parse(start)) / 1000).toFixed(3)} s</time>
              <code>{label(message.text)}</code>
            </summary>
            <pre>{message.text}</pre>
          </details>
        </div>
      ))}
    </div>
  );
}

/** The SIP messages of a call's legs, as arrows between the node and its peers. */
export function Ladder({ call }: { call: Call }) {
  const signalling = useGet<Api['Signalling']>(path`/v1/calls/${call.id}/sip`, call.status === 'ended' ? 0 : 2000);
  useEffect(signalling.reload, [call.status]);
  return (
    <Card title="SIP messages">
      <Loaded from={signalling}>{({ items }) => <Rungs messages={items} />}</Loaded>
    </Card>
  );
}
