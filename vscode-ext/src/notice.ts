import { Disposable, ProgressLocation, window } from "vscode";

/**
 * Shows a notification until the result is disposed, or the user dismisses it. A plain message
 * cannot be taken back, so this is a progress report that has already reached its end.
 */
export function showNotice(markdown: string): Disposable {
  let withdraw: () => void;
  const withdrawn = new Promise<void>((resolve) => (withdraw = resolve));
  void window.withProgress(
    { location: ProgressLocation.Notification, cancellable: true },
    (progress) => {
      progress.report({ message: markdown, increment: 100 });
      return withdrawn;
    },
  );
  return new Disposable(() => {
    withdraw();
  });
}

/** A notification would turn `[label](command:...)` in foreign text into a link. */
export function asText(line: string): string {
  return line.replaceAll("](", "] (");
}
