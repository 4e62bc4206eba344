import { path, request } from '../../api/http';
import { Action } from '../../ui/Action';
import { Badge } from '../../ui/Badge';
import { Card, Values } from '../../ui/Layout';
import { Notice } from '../../ui/States';
import type { Call } from './useCall';

export function Analysis({ call, reload }: { call: Call; reload: () => void }) {
  const { analysis } = call;
  if (!analysis) return null;
  return (
    <Card title="Analysis" actions={<Badge of={analysis.outcome ?? analysis.status} />}>
      {analysis.summary && <p>{analysis.summary}</p>}
      {analysis.error && <Notice tone="warn">{analysis.error}</Notice>}
      {analysis.fields && <Values of={analysis.fields} />}
      {analysis.status !== 'pending' && (
        <div>
          <Action run={() => request('POST', path`/v1/calls/${call.id}/analyze`).then(reload)}>Analyse again</Action>
        </div>
      )}
    </Card>
  );
}
