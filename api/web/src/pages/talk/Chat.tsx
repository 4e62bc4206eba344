import { useEffect, useState } from 'preact/hooks';
import { events, path } from '../../api/http';
import type { Api } from '../../api/types';
import { Composer } from '../../ui/Composer';
import { Card } from '../../ui/Layout';
import { Empty } from '../../ui/States';
import { type Line, merged } from '../../ui/Transcript';
import { Feed } from './Feed';
import type { Setup } from './Talk';

type Events = { delta: { call_id: string; text: string }; done: Api['ChatReply'] };

export function Chat({ name, setup }: { name: string; setup: Setup }) {
  const [lines, setLines] = useState<Line[]>([]);
  const [id, setId] = useState<string>();
  // With no key, each message would stand alone.
  const [ownKey] = useState(() => `console-${crypto.getRandomValues(new Uint32Array(2)).join('')}`);
  const [stop] = useState(() => new AbortController());
  useEffect(() => () => stop.abort(), [stop]);

  async function send(message: string) {
    const seq = lines.length;
    const answer = (text: string, partial: boolean) => setLines((old) => merged(old, [{ seq: seq + 1, role: 'assistant', text, partial }]));
    setLines([...lines, { seq, role: 'user', text: message }]);
    answer('…', true);
    const body = { ...setup, contact_key: setup.contact_key ?? ownKey, message, stream: true };
    let reply = '';
    try {
      for await (const event of events<Events>('POST', '/v1/chat', body, stop.signal)) {
        reply = event.name === 'delta' ? reply + event.data.text : event.data.reply;
        answer(reply, event.name === 'delta');
        setId(event.data.call_id);
      }
    } catch (error) {
      setLines(lines);
      throw error;
    }
  }

  return (
    <Card title={name} actions={id && <a href={path`#/calls/${id}`}>Inspect the thread</a>}>
      {!lines.length && <Empty title="Write the first message">This agent answers in text.</Empty>}
      <Feed lines={lines} />
      <Composer label="Message" verb="Send" send={send} />
    </Card>
  );
}
