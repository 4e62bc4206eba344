import { useState } from 'preact/hooks';
import { useAction } from '../api/hooks';
import { Notice } from './States';

/** A line to type and send. If sending fails, the text comes back. */
export function Composer({ label, verb, send }: { label: string; verb: string; send: (text: string) => Promise<unknown> }) {
  const [text, setText] = useState('');
  const action = useAction();
  function submit(event: Event) {
    event.preventDefault();
    action.run(async () => {
      setText('');
      await send(text).catch((error) => {
        setText((typed) => typed || text);
        throw error;
      });
    });
  }
  return (
    <>
      {action.error && <Notice tone="bad">{action.error.message}</Notice>}
      <form class="composer" onSubmit={submit}>
        <input
          required
          aria-label={label}
          placeholder={label}
          autocomplete="off"
          value={text}
          onInput={(event) => setText(event.currentTarget.value)}
        />
        <button type="submit" class="primary" aria-disabled={action.busy}>
          {verb}
        </button>
      </form>
    </>
  );
}
