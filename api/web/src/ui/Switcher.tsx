import { useId } from 'preact/hooks';
import { words } from './format';

type Props = { label: string; options: readonly string[]; value: string; onChange: (value: string) => void };

/** One of a few. They are radio buttons, so the arrow keys work. */
export function Switcher({ label, options, value, onChange }: Props) {
  const name = useId();
  return (
    <div class="switcher" role="radiogroup" aria-label={label}>
      {options.map((option) => (
        <label key={option}>
          <input type="radio" name={name} value={option} checked={option === value} onChange={() => onChange(option)} />
          {words(option)}
        </label>
      ))}
    </div>
  );
}
