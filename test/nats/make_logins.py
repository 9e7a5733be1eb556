"""Writes fresh NKeys and JWTs into a folder: make_logins.py FOLDER

    NAME.{public,seed,jwt,creds}   for each of the users below
    nkey.conf                      a server that knows the NKey of `member`
    operator.conf                  a server that trusts an operator with one account
"""

import base64
import binascii
import json
import pathlib
import subprocess
import sys


def openssl(*arguments):
    return subprocess.run(["openssl", *arguments], check=True, stdout=subprocess.PIPE).stdout


def nkey_text(raw):
    checksum = binascii.crc_hqx(raw, 0).to_bytes(2, "little")
    return base64.b32encode(raw + checksum).decode().rstrip("=")


def base64url(raw):
    return base64.urlsafe_b64encode(raw).decode().rstrip("=")


class Key:
    """An Ed25519 key. `role` is the letter that its text starts with."""

    def __init__(self, file, role):
        self.file = file
        private = openssl("genpkey", "-algorithm", "ed25519", "-outform", "DER")
        file.write_bytes(private)
        public = openssl("pkey", "-in", file, "-inform", "DER", "-pubout", "-outform", "DER")
        # Each letter takes five bits, and DER ends with the key itself.
        self.public = nkey_text(base64.b32decode(role + "A" * 7)[:1] + public[-32:])
        self.seed = nkey_text(base64.b32decode("S" + role + "A" * 6)[:2] + private[-32:])

    def issue(self, holder, kind, **more):
        unlimited = {"subs": -1, "data": -1, "payload": -1}
        details = {"account": {"limits": {**unlimited, "conn": -1}}, "user": unlimited}
        claims = {"iss": self.public, "sub": holder.public, **more}
        claims["nats"] = {"type": kind, "version": 2, **details.get(kind, {})}
        parts = [{"typ": "JWT", "alg": "ed25519-nkey"}, claims]
        text = ".".join(base64url(json.dumps(part).encode()) for part in parts)
        message = self.file.with_suffix(".message")  # For Ed25519, openssl reads no pipe.
        message.write_text(text)
        signature = openssl(
            "pkeyutl", "-sign", "-rawin", "-inkey", self.file, "-keyform", "DER", "-in", message
        )
        return f"{text}.{base64url(signature)}"


def section(title, text):
    return f"-----BEGIN {title}-----\n{text}\n------END {title}------\n\n"


def main(folder):
    roles = {"operator": "O", "account": "A", "elsewhere": "A", "member": "U", "other": "U"}
    operator, account, elsewhere, member, other = (
        Key(folder / f"{name}.der", role) for name, role in roles.items()
    )
    users = {
        "member": (member, account.issue(member, "user")),
        "expired": (member, account.issue(member, "user", exp=1)),
        "stranger": (other, elsewhere.issue(other, "user")),
        "impostor": (other, account.issue(member, "user")),
    }
    for name, (key, jwt) in users.items():
        (folder / f"{name}.public").write_text(key.public)
        (folder / f"{name}.seed").write_text(key.seed)
        (folder / f"{name}.jwt").write_text(jwt)
        (folder / f"{name}.creds").write_text(
            section("NATS USER JWT", jwt) + section("USER NKEY SEED", key.seed)
        )

    # By default, a server gives a client two seconds to log in.
    (folder / "nkey.conf").write_text(
        f"authorization {{timeout: 60, users: [{{nkey: {member.public}}}]}}\n"
    )
    (folder / "operator.conf").write_text(
        f"""authorization {{timeout: 60}}
operator: "{operator.issue(operator, "operator")}"
resolver: MEMORY
resolver_preload: {{{account.public}: "{operator.issue(account, "account")}"}}
"""
    )


if __name__ == "__main__":
    main(pathlib.Path(sys.argv[1]))
