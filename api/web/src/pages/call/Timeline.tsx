import { useRef, useState } from 'preact/hooks';
import { Empty } from '../../ui/States';
import { type Line, Transcript } from '../../ui/Transcript';
import { Player } from './Player';
import type { Call } from './useCall';

/** Browsers seek to a whole sample, which may be just before the entry. */
const seekSlack = 0.005;

/** A call's transcript, in step with its recording if it has one. */
export function Timeline({ call, reload }: { call: Call; reload: () => void }) {
  const audio = useRef<HTMLAudioElement>(null);
  const [second, setSecond] = useState<number>();
  const { recording, timeline } = call;
  const place = (line: Line) => (Date.parse(line.at ?? '') - Date.parse(recording?.started_at ?? '')) / 1000;
  function seek(line: Line) {
    if (!audio.current) return;
    audio.current.currentTime = Math.max(0, place(line));
    audio.current.play().catch(() => {}); // a pause may come first
  }
  const begun = timeline.filter((line) => second !== undefined && place(line) <= second + seekSlack).sort((a, b) => place(b) - place(a));
  return (
    <>
      {recording && <Player callID={call.id} recording={recording} audio={audio} onTime={setSecond} onDeleted={reload} />}
      {timeline.length ? (
        <Transcript
          lines={timeline}
          start={call.answered_at ?? call.created_at}
          current={begun[0]}
          seek={second === undefined ? undefined : seek}
        />
      ) : (
        <Empty title="Nothing said">Words appear here as they are spoken.</Empty>
      )}
    </>
  );
}
