import { useAction } from '../api/hooks';
import { confirm, type Question } from './Confirm';
import { toast } from './Toast';

type Props = { children: string; run: () => Promise<unknown>; done?: string; ask?: Question };

/** A button that does one thing and reports how it went. With a question it is destructive, and asks first. */
export function Action({ children, run, done, ask }: Props) {
  const action = useAction();
  async function perform() {
    if (ask && !(await confirm(ask))) return;
    try {
      await run();
      if (done) toast(done);
    } catch (error) {
      toast((error as Error).message, true);
    }
  }
  return (
    <button type="button" class={ask && 'danger'} aria-disabled={action.busy} onClick={() => action.run(perform)}>
      {children}
    </button>
  );
}
