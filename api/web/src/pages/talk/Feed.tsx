import { useLayoutEffect, useRef } from 'preact/hooks';
import { type Line, type Names, Transcript } from '../../ui/Transcript';

/** A transcript that keeps its newest line in view, unless the reader has scrolled back. */
export function Feed({ lines, names }: { lines: Line[]; names?: Names }) {
  const feed = useRef<HTMLDivElement>(null);
  const following = useRef(true);
  useLayoutEffect(() => {
    if (following.current) feed.current?.scrollTo(0, feed.current.scrollHeight);
  });
  return (
    <div
      ref={feed}
      class="feed"
      hidden={!lines.length}
      onScroll={({ currentTarget: box }) => {
        following.current = box.scrollHeight - box.scrollTop - box.clientHeight < 40;
      }}
    >
      <Transcript lines={lines} names={names} />
    </div>
  );
}
