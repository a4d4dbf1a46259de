import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { Brand } from '../parts/common.tsx';
import { Notice } from '../parts/status.tsx';

interface LoginProps {
  problem: string | undefined;
  logIn: (secret: string) => Promise<void>;
}

export function Login({ problem, logIn }: LoginProps): VNode {
  const field = useRef<HTMLInputElement>(null);
  const [busy, setBusy] = useState(false);
  useEffect(() => field.current?.focus(), []);

  function submit(event: Event): void {
    event.preventDefault();
    setBusy(true);
    void logIn(field.current!.value).then(() => setBusy(false));
  }

  return (
    <main class="login">
      <form class="panel stack" onSubmit={submit}>
        <h1>
          <Brand />
        </h1>
        <label>
          Token
          <input ref={field} type="password" autocomplete="current-password" required />
        </label>
        {problem && !busy && <Notice tone="bad">{problem}</Notice>}
        <button class="primary" disabled={busy}>
          Log in
        </button>
        <p class="muted">
          The admin token is <code>SPILLWAY_API_TOKEN</code>, or the file <code>api-token</code> in
          the node's state folder. A deploy or read token works too.
        </p>
      </form>
    </main>
  );
}
