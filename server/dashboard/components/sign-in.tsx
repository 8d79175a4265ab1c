import { Button, Checkbox, Code, PasswordInput, Text } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { signIn } from "../lib/api.ts";
import { Brand } from "./shell.tsx";
import { Problem } from "./states.tsx";

export function SignIn() {
  const [text, setText] = useState("");
  const [remember, setRemember] = useState(false);
  const token = text.trim().replace(/^Bearer\s+/i, "");
  const sendable = /^[!-~]*$/.test(token);
  const attempt = useMutation({ mutationFn: () => signIn(token, remember), networkMode: "always" });
  return (
    <form
      className="panel sign-in"
      onSubmit={(event) => {
        event.preventDefault();
        if (sendable) attempt.mutate();
      }}
    >
      <title>Sign in · Detent</title>
      <Brand />
      <Text size="sm" c="dimmed">
        This server asks for an access token. An administrator makes one with <Code>detent token create</Code>.
      </Text>
      <PasswordInput
        label="Access token"
        required
        withAsterisk={false}
        autoFocus
        value={text}
        error={!sendable && "A token holds no spaces or accented letters."}
        onChange={({ target }) => setText(target.value)}
      />
      <Checkbox
        label="Stay signed in on this browser"
        checked={remember}
        onChange={({ target }) => setRemember(target.checked)}
      />
      {attempt.error && <Problem error={attempt.error} />}
      <Button type="submit" loading={attempt.isPending}>
        Sign in
      </Button>
    </form>
  );
}
