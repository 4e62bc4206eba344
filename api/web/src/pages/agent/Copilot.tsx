import { useState } from 'preact/hooks';
import { get, request } from '../../api/http';
import type { Api } from '../../api/types';
import { Action } from '../../ui/Action';
import { Composer } from '../../ui/Composer';
import type { Line } from '../../ui/Transcript';
import { Feed } from '../talk/Feed';
import { Differences } from './Differences';

type Turn = { message: string; answer?: Api['CopilotReply']; undone?: boolean };
type Props = { url: string; dirty: boolean; onBusy: (busy: boolean) => void; onStored: (draft: Api['Agent']) => void };

const longestHistory = 50;
const content = ({ name, config }: Api['Agent']) => ({ name, ...config });
const same = (a: Api['Agent'], b: Api['Agent']) => JSON.stringify(content(a)) === JSON.stringify(content(b));

function exchange({ message, answer, undone }: Turn): Api['CopilotExchange'] {
  const words = answer?.timeline.filter(({ role }) => role === 'assistant').map(({ text }) => text);
  return { message, reply: (words?.join('\n\n') || '(No words.)') + (undone ? '\n\n(The person undid this change.)' : '') };
}

function lines({ message, answer, undone }: Turn): Omit<Line, 'seq'>[] {
  const notes = [answer?.failure, undone && 'Undone.'].flatMap((text) => (text ? [{ role: 'event' as const, text }] : []));
  return [{ role: 'user', text: message }, ...(answer?.timeline ?? [{ role: 'assistant', text: '…', partial: true }]), ...notes];
}

/** A conversation with a model that edits the saved draft. The editor must rest while it is busy. */
export function Copilot({ url, dirty, onBusy, onStored }: Props) {
  const [turns, setTurns] = useState<Turn[]>([]);
  const latest = turns.findLast(({ answer, undone }) => answer && !undone && !same(answer.before, answer.after));
  const change = latest?.answer;

  async function alone(work: () => Promise<void>) {
    if (dirty) throw new Error('Save your changes first. The copilot works on the saved draft.');
    onBusy(true);
    await work().finally(() => onBusy(false));
  }

  async function ask(message: string) {
    setTurns([...turns, { message }]);
    try {
      const history = turns.slice(-longestHistory).map(exchange);
      const answer = await request<Api['CopilotReply']>('POST', `${url}/copilot`, { message, history });
      setTurns([...turns, { message, answer }]);
      onStored(answer.after);
    } catch (error) {
      setTurns(turns);
      throw error;
    }
  }

  async function undo({ before, after }: Api['CopilotReply']) {
    if (!same(await get(url), after)) throw new Error('The draft has changed since, and undoing would lose that. Edit it below.');
    onStored(await request<Api['Agent']>('PUT', url, before));
    setTurns((all) => all.map((turn) => (turn === latest ? { ...turn, undone: true } : turn)));
  }

  return (
    <details class="card chapter">
      <summary>
        <h2>Copilot</h2> <span class="muted">Say what to change. It edits the draft, and you publish</span>
      </summary>
      <div class="stack">
        <Feed lines={turns.flatMap(lines).map((line, seq) => ({ ...line, seq }))} names={{ user: 'You', assistant: 'Copilot' }} />
        <Composer label="Ask the copilot" verb="Ask" send={(message) => alone(() => ask(message))} />
        {change && (
          <>
            <div class="row spread">
              <h3>Its last change to the draft</h3>
              {turns.at(-1)?.answer && (
                <Action done="The change is undone." run={() => alone(() => undo(change))}>
                  Undo
                </Action>
              )}
            </div>
            <Differences from={content(change.before)} to={content(change.after)} />
          </>
        )}
      </div>
    </details>
  );
}
