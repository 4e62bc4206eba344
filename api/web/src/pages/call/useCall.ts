import { useEffect, useState } from 'preact/hooks';
import { type Loading, useGet } from '../../api/hooks';
import { events, path } from '../../api/http';
import type { Api } from '../../api/types';
import { merged } from '../../ui/Transcript';

export type Call = Api['Call'] & { timeline: Api['Entry'][] };
type Events = { status: Api['CallSummary']; entry: Api['Entry']; ended: Api['CallSummary'] };

/** A call's record, kept current. Entries come from the event stream; polling brings the rest, and covers a broken stream. */
export function useCall(id: string): Loading<Call> {
  const url = path`/v1/calls/${id}`;
  const [changing, setChanging] = useState(false);
  const [streamed, setStreamed] = useState<Api['Entry'][]>([]);
  const record = useGet<Api['Call']>(url, changing ? 2000 : 0);
  const { data, reload } = record;
  const live = data !== undefined && data.status !== 'ended';
  const settling = data?.analysis?.status === 'pending' || data?.recording?.status === 'recording';
  useEffect(() => setChanging(live || settling), [live, settling]);
  useEffect(() => {
    if (!live) return;
    const stop = new AbortController();
    async function follow() {
      for await (const event of events<Events>('GET', `${url}/events`, undefined, stop.signal)) {
        if (event.name === 'entry') setStreamed((entries) => merged(entries, [event.data]));
        else reload();
      }
    }
    follow().catch(() => stop.signal.aborted || reload());
    return () => stop.abort();
  }, [live, url, reload]);
  return { ...record, data: data && { ...data, timeline: merged(streamed, data.timeline ?? []) } };
}
