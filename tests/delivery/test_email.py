import base64
import email
import email.policy
import socketserver
import threading

import pytest

from channels_delivery.target import Target
from jobs.services.accounts import account_save
from jobs.services.policy import OPERATOR

TARGET = Target("email", "default", "team@example.com")


class Smtp(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        login = base64.b64encode(f"\0cron@example.com\0{self.server.password}".encode())
        for line in self.rfile:
            verb, answer = line[:4].upper(), b"250 ok"
            if verb == b"EHLO":
                answer = b"250-hello\r\n250 AUTH PLAIN"
            elif verb == b"AUTH":
                answer = b"235 ok" if login in line else b"535 bad login"
            elif verb == b"RCPT" and self.server.script:
                answer = self.server.script.pop(0)
            elif verb == b"DATA":
                self.wfile.write(b"354 go on\r\n")
                data = b"".join(iter(self.rfile.readline, b".\r\n"))
                self.server.mails.append(email.message_from_bytes(data, policy=email.policy.default))
            self.wfile.write(answer + b"\r\n")


@pytest.fixture
def smtp(post):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Smtp) as server:
        server.mails, server.script, server.password = [], [], "pass word"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        config = {"host": "127.0.0.1", "port": server.server_address[1], "security": "none"}
        config |= {"from_address": "cron@example.com", "password": server.password}
        account_save(OPERATOR, {"channel": "email", "config": config})
        yield server
        server.shutdown()


def test_a_mail_is_retried_and_holds_no_injected_header_or_markup(post, smtp):
    smtp.script.append(b"451 later")
    delivery = post.send(TARGET, "**日报** <script>", details={"job_name": "日报\r\nBcc: x@example.com"})
    [mail] = smtp.mails
    assert (mail["subject"], mail["bcc"]) == ("日报 Bcc: x@example.com", None)
    assert delivery.message_ids == [mail["message-id"]]
    assert "<strong>日报</strong> &lt;script&gt;" in mail.get_body(["html"]).get_content()


def test_a_refused_recipient_or_login_stops_at_once(post, smtp):
    smtp.script.append(b"550 no such user")
    refused = post.send(TARGET, "Hello")
    smtp.password = "another"
    denied = post.send(TARGET, "Hello")
    assert [(each.status, len(each.failed_tries)) for each in (refused, denied)] == [("failed", 1)] * 2
    assert "Check username and password" in denied.error
