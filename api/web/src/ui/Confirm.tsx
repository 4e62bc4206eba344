import { useLayoutEffect, useRef } from 'preact/hooks';
import { createStore, useStore } from '../app/store';

export type Question = { title: string; text: string; verb: string };

const asked = createStore<(Question & { answer: (yes: boolean) => void }) | null>(null);

export const confirm = (question: Question) => new Promise<boolean>((answer) => asked.set({ ...question, answer }));

export function ConfirmDialog() {
  const question = useStore(asked);
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    if (question) dialog.current?.showModal();
  }, [question]);
  if (!question) return null;
  const answer = (yes: boolean) => () => {
    dialog.current?.close();
    asked.set(null);
    question.answer(yes);
  };
  return (
    <dialog ref={dialog} aria-labelledby="question" aria-describedby="consequence" onCancel={answer(false)}>
      <h2 id="question">{question.title}</h2>
      <p id="consequence">{question.text}</p>
      <div class="row end">
        <button type="button" onClick={answer(false)}>
          Cancel
        </button>
        <button type="button" class="primary danger" onClick={answer(true)}>
          {question.verb}
        </button>
      </div>
    </dialog>
  );
}
