import { Action } from './Action';
import { Notice } from './States';

export function ShownOnce({ secret }: { secret: string }) {
  return (
    <Notice tone="good">
      <strong>Copy this now. It will not be shown again.</strong>
      <div class="row spread">
        <code class="secret">{secret}</code>
        {isSecureContext && (
          <Action run={() => navigator.clipboard.writeText(secret)} done="Copied.">
            Copy
          </Action>
        )}
      </div>
    </Notice>
  );
}
