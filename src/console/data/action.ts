import { useState } from 'preact/hooks';
import { useLive } from './live.ts';
import type { RequestError } from './request.ts';

interface Action {
  busy: boolean;
  problem: string | undefined;
  run: (change: () => Promise<void>) => void;
}

/** Runs a call that changes something, and then shows its effect without waiting for the next poll. */
export function useAction(): Action {
  const { refresh } = useLive();
  const [state, setState] = useState<{ busy: boolean; problem?: string }>({ busy: false });

  function run(change: () => Promise<void>): void {
    setState({ busy: true });
    void change()
      .then(
        () => setState({ busy: false }),
        ({ message, status }: RequestError) =>
          setState({
            busy: false,
            problem: status ? message : 'No answer came, so this may or may not have taken effect.',
          }),
      )
      .then(refresh);
  }

  return { busy: state.busy, problem: state.problem, run };
}
