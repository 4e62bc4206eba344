import { useGet } from '../api/hooks';
import type { Api } from '../api/types';
import { Badge } from '../ui/Badge';
import { when, words } from '../ui/format';
import { Card, Heading, Values } from '../ui/Layout';
import { Loaded } from '../ui/States';

export function Health() {
  const node = useGet<Api['NodeStatus']>('/v1/node', 2000);
  return (
    <>
      <Heading title="Health" about="The node that serves this page." />
      <Loaded from={node}>
        {({ accepting, live_calls, max_calls, queued_writes, ...rest }) => (
          <>
            <div class="figures">
              <Card title="Status">
                <p>
                  <Badge of={accepting ? 'taking_calls' : 'refusing_calls'} />
                </p>
              </Card>
              <Card title="Live calls">
                <p class="figure">
                  {live_calls} {max_calls > 0 && <small>of {max_calls}</small>}
                </p>
              </Card>
              <Card title="Writes waiting">
                <p class="figure">{queued_writes}</p>
              </Card>
            </div>
            <Card title="Details">
              <Values
                of={Object.fromEntries(
                  Object.entries(rest).map(([name, value]) => [words(name), name.endsWith('_at') ? when(String(value)) : value]),
                )}
              />
            </Card>
          </>
        )}
      </Loaded>
    </>
  );
}
