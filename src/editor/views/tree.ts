import * as vscode from 'vscode';
import { clip } from '../../core/text';
import type { Icon } from '../../protocol/icons';
import type { Target } from '../run/commands';
import { throttled } from './throttle';

/** A row of a tree. It is also what the row's commands are given. */
export interface Row extends Target {
  id: string;
  label: string;
  description?: string;
  tooltip?: string;
  icon?: Icon;
  /** Words that the menus in package.json look for. */
  traits?: (string | false | undefined)[];
  command?: string;
  plan?: vscode.Uri;
  expanded?: boolean;
  children?(): Promise<Row[]> | Row[];
}

const LONGEST_LABEL = 18;

/** A long label would push the status out of sight. Ids often differ only at their ends. */
function shortened(label: string): string {
  if (label.length <= LONGEST_LABEL || label.includes(' ')) return clip(label, LONGEST_LABEL);
  return `${label.slice(0, 8)}…${label.slice(9 - LONGEST_LABEL)}`;
}

function toItem(row: Row): vscode.TreeItem {
  const { None, Collapsed, Expanded } = vscode.TreeItemCollapsibleState;
  const { id, label, description, tooltip, icon, traits = [], command, workflow, run, stage, plan } = row;
  const whole = [label, description].filter(Boolean).join(': ');
  return {
    id,
    label: description ? shortened(label) : label,
    description,
    tooltip: [whole, tooltip].filter(Boolean).join('\n'),
    accessibilityInformation: { label: whole },
    collapsibleState: !row.children ? None : row.expanded ? Expanded : Collapsed,
    iconPath: icon && new vscode.ThemeIcon(icon.id, icon.colour ? new vscode.ThemeColor(icon.colour) : undefined),
    contextValue: traits.filter(Boolean).join(' '),
    command: command
      ? {
          title: label,
          command,
          arguments: [command === 'vscode.open' ? (plan ?? workflow) : { workflow, run, stage }],
        }
      : undefined,
  };
}

/** A tree that is drawn afresh from `roots` whenever one of `changes` fires. */
export function createTree(
  id: string,
  roots: () => Promise<Row[]>,
  ...changes: vscode.Event<unknown>[]
): vscode.Disposable {
  const emitter = new vscode.EventEmitter<undefined>();
  const refresh = throttled(() => emitter.fire(undefined));
  const treeDataProvider: vscode.TreeDataProvider<Row> = {
    onDidChangeTreeData: emitter.event,
    getTreeItem: toItem,
    getChildren: (row) => (row ? row.children?.() : roots()),
  };
  return vscode.Disposable.from(
    emitter,
    vscode.window.createTreeView(id, { treeDataProvider }),
    ...changes.map((event) => event(refresh)),
  );
}
