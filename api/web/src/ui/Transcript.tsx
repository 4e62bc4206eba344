import type { Api } from '../api/types';
import { Badge } from './Badge';
import { elapsed } from './format';

export type Line = Pick<Api['Entry'], 'seq' | 'role' | 'text' | 'interrupted' | 'tool'> & { at?: string; partial?: boolean };

const usualNames = { user: 'Caller', assistant: 'Agent', tool: 'Tool', event: 'Event' };
export type Names = Partial<typeof usualNames>;

/** Adds lines, in place of any with the same seq, and keeps the order of the call. */
export function merged<T extends Line>(lines: T[], more: T[]) {
  return [...new Map([...lines, ...more].map((line) => [line.seq, line])).values()].sort((a, b) => a.seq - b.seq);
}

/** Whether a click is on a line itself, rather than to unfold a tool or to select words. */
const picks = ({ target }: MouseEvent) => !(target as Element).closest('details') && !getSelection()?.toString();

type Props = { lines: Line[]; names?: Names; start?: string; current?: Line; seek?: (line: Line) => void };

/** With seek, each line is a way into a recording, and current is the one being played. */
export function Transcript({ lines, names, start, current, seek }: Props) {
  const speakers = { ...usualNames, ...names };
  return (
    <div class="transcript" role="log" aria-label="Transcript">
      {lines.map((line) => (
        <div
          key={line.seq}
          class={`line ${line.role}`}
          aria-hidden={line.partial}
          aria-current={line === current}
          onClick={(event) => picks(event) && seek?.(line)}
        >
          <div class="speaker">
            {seek ? (
              <button type="button" title="Play from here">
                {speakers[line.role]}
              </button>
            ) : (
              speakers[line.role]
            )}
            {start && line.at && <time dateTime={line.at}>{elapsed(start, line.at)}</time>}
          </div>
          {line.tool ? (
            <ToolUse tool={line.tool} result={line.text} />
          ) : (
            <p class="said" dir="auto">
              {line.text} {line.interrupted && <Badge of="interrupted" />}
            </p>
          )}
        </div>
      ))}
    </div>
  );
}

function ToolUse({ tool, result }: { tool: Api['ToolUse']; result: string }) {
  return (
    <details class="said" open={tool.failed}>
      <summary>
        <code>{tool.name}</code> <span class="muted">{tool.duration_ms} ms</span> {tool.failed && <Badge of="failed" />}
      </summary>
      <p class="eyebrow">Arguments</p>
      <pre>{tool.arguments}</pre>
      <p class="eyebrow">Result</p>
      <pre>{result}</pre>
    </details>
  );
}
