import type { RefObject } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { useGet } from '../../api/hooks';
import { getBlob, path, request } from '../../api/http';
import type { Api } from '../../api/types';
import { Action } from '../../ui/Action';
import { Loaded, Notice } from '../../ui/States';

/** An audio element cannot send the key, so a recording is fetched whole. A long one waits to be asked for. */
const fetchedUnasked = 20e6;
const erasure = { title: 'Delete this recording?', text: 'The audio goes and the timeline stays. This cannot be undone.', verb: 'Delete' };

type Props = {
  callID: string;
  recording: Api['Recording'];
  audio: RefObject<HTMLAudioElement | null>;
  /** Told the second that is playing, and undefined when there is nothing to play. */
  onTime: (second?: number) => void;
  onDeleted: () => void;
};

/** A call's recording, or why there is none to play. */
export function Player(props: Props) {
  const { status, note, bytes } = props.recording;
  const [asked, setAsked] = useState(false);
  if (status === 'recording') return <p class="muted">The recording can be played once its node has closed it.</p>;
  const url = path`/v1/calls/${props.callID}/recording`;
  return (
    <>
      {note && <Notice tone="warn">The recording is incomplete. {note}</Notice>}
      {bytes > 0 && (
        <div class="player">
          {asked || bytes <= fetchedUnasked ? (
            <Sound {...props} url={url} />
          ) : (
            <button type="button" onClick={() => setAsked(true)}>
              Load the recording ({Math.round(bytes / 1e6)} MB)
            </button>
          )}
          <Action ask={erasure} done="Deleted." run={() => request('DELETE', url).then(props.onDeleted)}>
            Delete recording
          </Action>
        </div>
      )}
    </>
  );
}

function Sound({ url, audio, onTime }: Props & { url: string }) {
  const file = useGet(url, 0, getBlob);
  const [source, setSource] = useState<string>();
  useEffect(() => {
    if (!file.data) return;
    const made = URL.createObjectURL(file.data);
    setSource(made);
    return () => {
      URL.revokeObjectURL(made);
      onTime(undefined);
    };
  }, [file.data, onTime]);
  const report = () => onTime(audio.current?.currentTime);
  return (
    <Loaded from={file}>
      {/* biome-ignore lint/a11y/useMediaCaption: the transcript follows it */}
      {() => <audio ref={audio} src={source} controls aria-label="Recording" onLoadedMetadata={report} onTimeUpdate={report} />}
    </Loaded>
  );
}
