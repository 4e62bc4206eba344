import { useEffect } from 'preact/hooks';
import { createStore, useStore } from '../app/store';

const shown = createStore<{ text: string; failed: boolean } | null>(null);

export const toast = (text: string, failed = false) => shown.set({ text, failed });

/** A success fades by itself. A failure stays until it has been read. */
export function Toast() {
  const message = useStore(shown);
  useEffect(() => {
    if (!message || message.failed) return;
    const timer = setTimeout(() => shown.set(null), 3000);
    return () => clearTimeout(timer);
  }, [message]);
  return (
    <div role="status">
      {message && (
        <p class="toast row">
          {message.text}
          {message.failed && (
            <button type="button" onClick={() => shown.set(null)}>
              Dismiss
            </button>
          )}
        </p>
      )}
    </div>
  );
}
