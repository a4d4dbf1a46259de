import type { VNode } from 'preact';
import { useSession } from './data/session.ts';
import { Shell } from './shell.tsx';
import { Login } from './views/login.tsx';

export function App(): VNode | null {
  const { session, resuming, problem, logIn, logOut } = useSession();
  if (session) return <Shell key={session.secret} session={session} logOut={logOut} />;
  return resuming ? null : <Login problem={problem} logIn={logIn} />;
}
