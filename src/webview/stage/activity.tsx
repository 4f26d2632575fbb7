import type { JSX } from 'preact';
import { Json } from '../../core/json';
import type { CallState } from '../../core/records/state';
import { Empty, Icon } from '../controls';
import { useExcerpt } from '../excerpt';
import { useFollowing } from '../follow';
import { callFile } from './output';

const ICONS: Record<string, string> = { tool: 'tools', denied: 'shield', reasoning: 'lightbulb', notice: 'info' };

/** The tools that an agent used, and its reasoning. */
export function Activity({ call }: { call: CallState }): JSX.Element | null {
  const excerpt = useExcerpt(
    call.files.activity ? callFile(call.files.activity) : undefined,
    'end',
    call.status === 'running',
  );
  const following = useFollowing<HTMLOListElement>(call.status === 'running', excerpt);
  const entries: { type: string; name: string; text: string }[] = [];
  for (const event of (excerpt?.text.split('\n') ?? []).map(Json.parse)) {
    const [type, last] = [event.text('type'), entries.at(-1)];
    if (type === 'reasoning' && last?.type === type) last.text += event.text('text');
    else if (type) entries.push({ type, name: event.text('name'), text: event.text('text') || event.text('detail') });
  }
  if (!entries.length)
    return excerpt || !call.files.activity ? <Empty>This agent has reported no tool calls or reasoning.</Empty> : null;
  return (
    <ol class="activity live" {...following}>
      {entries.map(({ type, name, text }, index) => (
        <li key={index} class={type}>
          <Icon id={ICONS[type] ?? 'info'} />
          <span>
            {name && <strong>{`${name}${type === 'denied' ? ' (denied)' : ''} `}</strong>}
            {text}
          </span>
        </li>
      ))}
    </ol>
  );
}
