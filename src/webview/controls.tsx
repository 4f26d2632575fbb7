import type { ComponentChildren, JSX } from 'preact';
import type { Icon as IconSpec } from '../protocol/icons';
import type { PanelAction } from '../protocol/panel-actions';
import { act } from './host';

export function Icon({ id, colour }: IconSpec): JSX.Element {
  const [name, modifier] = id.split('~');
  const style = colour ? { color: `var(--vscode-${colour.replaceAll('.', '-')})` } : undefined;
  return (
    <span
      class={`codicon codicon-${name}${modifier ? ` codicon-modifier-${modifier}` : ''}`}
      style={style}
      aria-hidden="true"
    />
  );
}

interface ButtonProps {
  label: string;
  /** With an icon, the label is only its tooltip and its name for screen readers. */
  icon?: string;
  /** A word to show beside the icon. */
  short?: string;
  primary?: boolean;
  pressed?: boolean;
  disabled?: boolean;
  does: PanelAction | (() => void);
}

export function Button({ label, icon, short, primary, pressed, disabled, does }: ButtonProps): JSX.Element {
  const kind = icon ? 'icon' : primary ? 'primary' : 'secondary';
  return (
    <button
      type="button"
      class={kind}
      title={icon && label}
      aria-label={icon && label}
      aria-pressed={pressed}
      disabled={disabled}
      // The second half of a double click may find another button there, such as the next gate's Approve.
      onClick={typeof does === 'function' ? does : ({ detail }) => detail < 2 && act(does)}
    >
      {icon ? <Icon id={icon} /> : label}
      {short}
    </button>
  );
}

export function Badge({ children, title }: { children: ComponentChildren; title?: string }): JSX.Element {
  return (
    <span class="badge" title={title}>
      {children}
    </span>
  );
}

export function Callout({
  level,
  children,
}: {
  level: 'error' | 'warning' | 'info';
  children: ComponentChildren;
}): JSX.Element {
  return (
    <div class={`callout ${level}`} role={level === 'error' ? 'alert' : undefined}>
      <Icon id={level} />
      <div class="callout-body">{children}</div>
    </div>
  );
}

export function Empty({ children }: { children: ComponentChildren }): JSX.Element {
  return <p class="empty">{children}</p>;
}

/** One stop for the Tab key; the arrow keys move within it. */
export function Tabs<Name extends string>({
  label,
  names,
  current,
  onPick,
}: {
  label: string;
  names: readonly Name[];
  current: Name;
  onPick(name: Name): void;
}): JSX.Element {
  const onKeyDown = (event: KeyboardEvent & { currentTarget: HTMLElement }): void => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const index = (names.indexOf(current) + (step ?? 0) + names.length) % names.length;
    if (!step || !names[index]) return;
    onPick(names[index]);
    event.currentTarget.querySelectorAll('button')[index]?.focus();
  };
  return (
    <div class="tabs" role="tablist" aria-label={label} onKeyDown={onKeyDown}>
      {names.map((name) => (
        <button
          key={name}
          type="button"
          role="tab"
          aria-selected={name === current}
          tabIndex={name === current ? 0 : -1}
          onClick={() => onPick(name)}
        >
          {name}
        </button>
      ))}
    </div>
  );
}
