import type { ComponentChildren } from 'preact';
import type { Loading } from '../api/hooks';

export function Empty({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <div class="empty">
      <h2>{title}</h2>
      <p>{children}</p>
    </div>
  );
}

export function Notice({ tone, children }: { tone: 'bad' | 'warn' | 'good'; children: ComponentChildren }) {
  return (
    <div class={`notice ${tone}`} role={tone === 'bad' ? 'alert' : 'status'}>
      {children}
    </div>
  );
}

/** Shows data once it is there, a placeholder until then, and any failure with a way to try again. */
export function Loaded<T>({ from, children }: { from: Loading<T>; children: (data: T) => ComponentChildren }) {
  return (
    <>
      {from.error && (
        <Notice tone="bad">
          <div class="row spread">
            {from.error.message}
            <button type="button" onClick={from.reload}>
              Try again
            </button>
          </div>
        </Notice>
      )}
      {from.data !== undefined ? children(from.data) : !from.error && <div class="loading" role="status" aria-label="Loading" aria-busy />}
    </>
  );
}
