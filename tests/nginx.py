"""nginx on loopback, ending TLS in front of a server, with the settings of docs/deployment.md."""

import grp
import os
import pwd
import socket
import subprocess
from contextlib import contextmanager

import trustme

from tests.support import eventually
from tests.tools import programs_of

SETTINGS = """
daemon off;
master_process off;
user %s;
pid nginx.pid;
events {}
http {
    access_log off;
    client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path f; uwsgi_temp_path u; scgi_temp_path s;
    server {
        listen 127.0.0.1:%d ssl;
        ssl_certificate server.pem;
        ssl_certificate_key server.pem;
        client_max_body_size 33m;
        location %s {
            proxy_pass %s;
            proxy_set_header X-Forwarded-Proto $scheme;
            proxy_read_timeout 1h;
        }
    }
}
"""


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def proxying(folder, name, location, target):
    """Yields its port, and the certificate of the authority that vouches for it under this host name."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "authority.pem")
    authority.issue_cert(name).private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    user, group = pwd.getpwuid(os.getuid()).pw_name, grp.getgrgid(os.getgid()).gr_name
    (folder / "nginx.conf").write_text(SETTINGS % (f"{user} {group}", port, location, target))
    program = programs_of("nginx").parent / "sbin/nginx"
    with subprocess.Popen([program, "-p", folder, "-e", "stderr", "-c", folder / "nginx.conf"]) as process:
        try:
            eventually(lambda: process.poll() is not None or is_listening(port))
            assert process.poll() is None
            yield port, str(folder / "authority.pem")
        finally:
            process.kill()
