import type { Api } from '../../api/types';
import { Card } from '../../ui/Layout';

const stages: [keyof Api['Latency'], string][] = [
  ['recognition_ms', 'Recognition'],
  ['tools_ms', 'Tools'],
  ['first_token_ms', 'First token'],
  ['first_sentence_ms', 'First sentence'],
  ['voice_ms', 'Voice'],
  ['held_ms', 'Held for the turn'],
];

/** The wait before each reply, by stage, on one scale. A turn opens to give each stage its own row. */
export function Waterfall({ timeline }: { timeline: Api['Entry'][] }) {
  const turns = timeline.flatMap(({ seq, text, latency }) => (latency ? [{ seq, text, latency }] : []));
  if (!turns.length) return null;
  const longest = Math.max(1, ...turns.map(({ latency }) => latency.total_ms));
  const share = (ms: number) => `${(100 * ms) / longest}%`;
  return (
    <Card title="Wait before each reply">
      <div class="waterfall">
        {turns.map(({ seq, text, latency }, turn) => {
          const spans = stages.map(([key, label], stage) => ({ label, stage, ms: latency[key] ?? 0 }));
          const before = (stage: number) => spans.slice(0, stage).reduce((sum, { ms }) => sum + ms, 0);
          return (
            <details key={seq} open={turn === 0}>
              <summary class="span">
                <span class="excerpt">{text}</span>
                <span class="track">
                  {spans.map(({ stage, label, ms }) => (
                    <i key={stage} data-stage={stage} title={`${label}: ${ms} ms`} style={{ width: share(ms) }} />
                  ))}
                </span>
                <strong>{latency.total_ms} ms</strong>
              </summary>
              {spans.map(({ stage, label, ms }) => (
                <div key={stage} class="span muted">
                  <span>{label}</span>
                  <span class="track">
                    <i data-stage={stage} style={{ marginLeft: share(before(stage)), width: share(ms) }} />
                  </span>
                  <span>{ms} ms</span>
                </div>
              ))}
            </details>
          );
        })}
      </div>
      <p class="row help">
        {stages.map(([key, label], stage) => (
          <span key={key} class="key">
            <i data-stage={stage} /> {label}
          </span>
        ))}
      </p>
    </Card>
  );
}
