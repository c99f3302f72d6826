// A single-page app with a sign-in. The query says how it behaves.
import { Suspense, lazy, useEffect, useState } from "react";
import { createRoot } from "react-dom/client";

const options = Object.fromEntries(new URLSearchParams(location.search));
const sleep = (time) => new Promise((resolve) => setTimeout(resolve, Number(time ?? 0)));
const post = (path, body = {}) =>
  fetch(path, { method: "POST", body: JSON.stringify(body) }).then((reply) => reply.json());

function Field({ label, value, set, ...rest }) {
  return (
    <label>
      {label} <input value={value} onChange={(event) => set(event.target.value)} {...rest} />
    </label>
  );
}

function Login({ answered }) {
  const [username, setUsername] = useState("");
  const [password, setPassword] = useState("");
  const [isNamed, setNamed] = useState(!options.steps);
  const [isBusy, setBusy] = useState(false);
  const [error, setError] = useState("");

  async function send(event) {
    event.preventDefault();
    setBusy(true);
    const reply = await post(isNamed ? "/api/login" : "/api/name", { username, password });
    await sleep(options.pause);
    setBusy(false);
    if (reply.error) setError(reply.error);
    else if (isNamed) answered(reply.next);
    else setNamed(true);
  }

  if (isBusy && options.busy === "text") return <p>Signing in…</p>;
  if (isBusy && options.busy === "greeting") return <p>Good to see you again!</p>;
  if (isBusy && options.busy === "spinner") return <div className="wheel" />;
  const isReady = isNamed ? password : username;
  return (
    <form onSubmit={send}>
      <h1>Sign in</h1>
      {error && <p role="alert">{error}</p>}
      {!(options.steps && isNamed) && (
        <Field label="Email" type="email" value={username} set={setUsername} />
      )}
      {isNamed && <Field label="Password" type="password" value={password} set={setPassword} />}
      <button disabled={!isReady || (isBusy && options.busy === "button")}>
        {isBusy && options.busy === "button" ? "Hang tight" : isNamed ? "Sign in" : "Next"}
      </button>
    </form>
  );
}

// It sends the code as soon as the last box is filled, and has a button all the same.
function Code({ answered }) {
  const [digits, setDigits] = useState(Array(6).fill(""));
  const send = () => post("/api/code", { code: digits.join("") }).then((it) => answered(it.next));
  useEffect(() => void (digits.every(Boolean) && send()), [digits]);
  return (
    <main>
      <h1>{options.prompt ?? "Enter the code from your authenticator app"}</h1>
      {digits.map((digit, at) => (
        <input
          key={at}
          maxLength={1}
          size={1}
          value={digit}
          onChange={({ target }) => setDigits((all) => all.with(at, target.value))}
        />
      ))}
      <button onClick={send}>Verify</button>
    </main>
  );
}

// It never comes to rest: it polls, holds a long request open and shows a clock.
function Home() {
  const [ticks, setTicks] = useState(0);
  const [name, setName] = useState();
  useEffect(() => void post("/api/me").then((me) => setName(me.name)), []);
  useEffect(() => {
    if (!options.restless) return;
    const timer = setTimeout(() => (fetch("/api/poll"), setTicks(ticks + 1)), 150);
    return () => clearTimeout(timer);
  }, [ticks]);
  if (!name) return <div className="skeleton" style={{ height: 40 }} />;
  return (
    <main>
      <h1>Welcome back, {name}</h1>
      <a href="/invoices">Invoices</a> <time>{ticks}</time>
    </main>
  );
}

const Late = lazy(() => sleep(options.drawn).then(() => ({ default: Login })));

function App() {
  const [step, setStep] = useState("login");
  const Step = { login: Late, code: Code, home: Home }[step];
  return (
    <>
      {options.shell && <nav>Supplier portal · <a href="/help">Help</a></nav>}
      <Suspense>
        <Step answered={setStep} />
      </Suspense>
    </>
  );
}

createRoot(document.getElementById("root")).render(<App />);
