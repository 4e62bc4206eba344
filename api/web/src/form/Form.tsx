import type { ComponentChildren } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { Problem } from '../api/http';
import { isFields } from '../api/types';
import { useLeaveGuard } from '../app/router';
import { Notice } from '../ui/States';
import { FormContext } from './context';

/** Opens the folds around an element. */
function reveal(element: Element) {
  for (let fold = element.closest('details'); fold; fold = fold.parentElement?.closest('details') ?? null) fold.open = true;
}

type Props = { error?: Error; secretsSet?: string[] | null; onSubmit: (button?: string) => void; children: ComponentChildren };

/** A form that puts the API's errors beside their fields, and takes the person to the first. */
export function Form({ error, secretsSet, onSubmit, children }: Props) {
  const form = useRef<HTMLFormElement>(null);
  const errors = error instanceof Problem ? error.fields : new Map<string, string>();
  useEffect(() => {
    if (!error || !form.current) return;
    const marked = [...form.current.querySelectorAll<HTMLElement>('[aria-invalid=true], .error[tabindex]')];
    marked.forEach(reveal);
    marked[0]?.focus({ preventScroll: true });
    (marked[0] ?? form.current.querySelector('[role=alert]'))?.scrollIntoView({ block: 'center' });
  }, [error]);
  function submit(event: SubmitEvent) {
    event.preventDefault();
    onSubmit((event.submitter as HTMLButtonElement | null)?.value);
  }
  return (
    <form ref={form} class="stack" onSubmit={submit} onInvalidCapture={(event) => reveal(event.target as Element)}>
      {error && (
        <Notice tone="bad">
          {errors.size
            ? [...errors].map(([at, message]) => (
                <p key={at}>
                  <code>{at.replace(/^\w+\./, '')}</code> {message}
                </p>
              ))
            : error.message}
        </Notice>
      )}
      <FormContext.Provider value={{ errors, secretsSet: secretsSet ?? [] }}>{children}</FormContext.Provider>
    </form>
  );
}

const sorted = (_: string, value: unknown) =>
  isFields(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;

/** An edited copy of something saved. Leaving the page while they differ needs a yes. */
export function useDraft<T>(initial: T) {
  const [saved, setSaved] = useState(initial);
  const [draft, setDraft] = useState(initial);
  const dirty = JSON.stringify(draft, sorted) !== JSON.stringify(saved, sorted);
  useLeaveGuard(dirty);
  /** Takes what the node has stored. Edits made since this render, while it was being saved, are kept. */
  function settle(stored: T) {
    setSaved(stored);
    setDraft((current) => (current === draft ? stored : current));
  }
  return { saved, draft, dirty, setDraft, settle };
}

export function SaveBar({ dirty, children }: { dirty: boolean; children: ComponentChildren }) {
  return (
    <div class="savebar row end">
      <span class="muted" role="status">
        {dirty ? 'Unsaved changes' : ''}
      </span>
      {children}
    </div>
  );
}
