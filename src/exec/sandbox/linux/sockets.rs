//! Rulings on sockets: a test may talk to a loopback port that it bound itself, and to a Unix
//! socket in its temp folder.

use std::ffi::OsStr;
use std::mem::offset_of;
use std::net::{IpAddr, SocketAddr};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use libc::*;

use super::call::{Answer, Call, Links, Refusal, Ruling, forbidden};
use super::checked;
use super::paths::Paths;

/// The C library tries these before it looks up a name, even `localhost`, and does without.
const NAME_SERVICES: [&str; 4] =
    ["/run/nscd", "/var/run/nscd", "/run/systemd/resolve", "/run/systemd/userdb"];

/// An address that the kernel chose for the test, with the socket's type.
pub type Port = (SocketAddr, c_int);

pub struct Sockets<'a> {
    pub paths: &'a Paths,
    pub call: &'a Call,
    pub own_ports: &'a mut Vec<Port>,
}

enum Address {
    Internet(SocketAddr),
    Unix(PathBuf),
    Other,
}

impl Sockets<'_> {
    /// `None` when the call is not about a socket.
    #[expect(non_upper_case_globals, reason = "libc's names")]
    pub fn rule(&mut self) -> Option<Ruling> {
        let call = self.call;
        Some(match call.number {
            SYS_socket => self.socket(),
            SYS_bind => self.bind(),
            SYS_listen => self.listen(),
            SYS_connect => self.connect(),
            SYS_sendto => self.send(call.args[4], call.args[5]),
            SYS_sendmsg => self.send_messages(1),
            SYS_sendmmsg => self.send_messages((call.args[2] as u32).min(UIO_MAXIOV as u32)),
            SYS_setsockopt => self.set_option(),
            _ => return None,
        })
    }

    fn socket(&self) -> Ruling {
        let kind = self.call.int(1) & !(SOCK_CLOEXEC | SOCK_NONBLOCK);
        match (self.call.int(0), kind, self.call.int(2)) {
            (AF_UNIX, ..)
            | (AF_INET | AF_INET6, SOCK_STREAM, 0 | IPPROTO_TCP)
            | (AF_INET | AF_INET6, SOCK_DGRAM, 0 | IPPROTO_UDP) => Ok(Answer::Proceed),
            // Also part of looking up a name.
            (AF_NETLINK, _, NETLINK_ROUTE) => Err(Refusal::Fails(EAFNOSUPPORT)),
            _ => forbidden("open a socket that is not TCP, UDP or Unix"),
        }
    }

    /// The supervisor binds the socket itself, which tells it the port.
    fn bind(&mut self) -> Ruling {
        let raw = self.raw_address(self.call.args[1], self.call.args[2])?;
        let address = match parse(&raw) {
            Address::Internet(address) => address,
            other => return self.local("bind", other),
        };
        if !address.ip().is_loopback() {
            return forbidden(format!("bind {address}, which is not a loopback address"));
        }
        let socket = self.call.descriptor(0)?;
        let kind = kind_of(&socket)?;
        if address.port() != 0 && !self.own_ports.contains(&(address, kind)) {
            return forbidden(format!("bind the fixed port {address} instead of port 0"));
        }
        // SAFETY: the pointer and the length describe `raw`.
        checked(unsafe { bind(socket.as_raw_fd(), raw.as_ptr().cast(), raw.len() as socklen_t) })?;
        if let Address::Internet(bound) = name_of(&socket)? {
            self.own_ports.push((bound, kind));
        }
        Ok(Answer::Done)
    }

    /// Listening binds a socket that has no address to every interface.
    fn listen(&self) -> Ruling {
        match name_of(&self.call.descriptor(0)?)? {
            Address::Internet(own) if !own.ip().is_loopback() => {
                forbidden("listen on every interface")
            }
            _ => Ok(Answer::Proceed),
        }
    }

    /// The supervisor connects the socket itself, so the address cannot change after the ruling.
    fn connect(&self) -> Ruling {
        let raw = self.raw_address(self.call.args[1], self.call.args[2])?;
        let address = match parse(&raw) {
            Address::Internet(address) => address,
            other => return self.local("connect to", other),
        };
        let socket = self.call.descriptor(0)?;
        self.ensure_own("connect to", address, &socket)?;
        // SAFETY: the pointer and the length describe `raw`.
        checked(unsafe {
            connect(socket.as_raw_fd(), raw.as_ptr().cast(), raw.len() as socklen_t)
        })?;
        Ok(Answer::Done)
    }

    fn send_messages(&self, count: u32) -> Ruling {
        for index in 0..u64::from(count) {
            let start = self.call.args[1].wrapping_add(index * size_of::<mmsghdr>() as u64);
            let header = self.call.bytes(start, size_of::<msghdr>())?;
            let name = field(&header, offset_of!(msghdr, msg_name)).map_or(0, u64::from_ne_bytes);
            let length =
                field(&header, offset_of!(msghdr, msg_namelen)).map_or(0, u32::from_ne_bytes);
            self.send(name, length.into())?;
        }
        Ok(Answer::Proceed)
    }

    fn send(&self, address: u64, length: u64) -> Ruling {
        if address == 0 || length == 0 {
            return Ok(Answer::Proceed);
        }
        match parse(&self.raw_address(address, length)?) {
            Address::Internet(to) => self.ensure_own("send to", to, &self.call.descriptor(0)?)?,
            other => return self.local("send to", other),
        }
        Ok(Answer::Proceed)
    }

    /// At these levels root could also rewrite the firewall, and anyone could join a group.
    fn set_option(&self) -> Ruling {
        match (self.call.int(1), self.call.int(2)) {
            (IPPROTO_IP, IP_TOS | IP_TTL | IP_RECVERR | IP_PKTINFO | IP_MTU_DISCOVER)
            | (IPPROTO_IPV6, IPV6_V6ONLY | IPV6_UNICAST_HOPS | IPV6_TCLASS | IPV6_RECVERR) => {
                Ok(Answer::Proceed)
            }
            (level, option) => forbidden(format!("set socket option {option} of level {level}")),
        }
    }

    fn ensure_own(&self, verb: &str, address: SocketAddr, socket: &OwnedFd) -> Ruling<()> {
        if self.own_ports.contains(&(address, kind_of(socket)?)) {
            return Ok(());
        }
        // `localhost` has two addresses. The C library ranks them by connecting a UDP socket to
        // each, and std tries one after the other.
        let port = address.port();
        let has_the_number = port == 0 || self.own_ports.iter().any(|(own, _)| own.port() == port);
        if address.ip().is_loopback() && has_the_number {
            return Err(Refusal::Fails(ECONNREFUSED));
        }
        forbidden(format!("{verb} {address}, which it did not bind"))
    }

    fn local(&self, verb: &str, address: Address) -> Ruling {
        let Address::Unix(path) = address else {
            return forbidden(format!("{verb} an address that is neither a port nor a path"));
        };
        if NAME_SERVICES.iter().any(|service| path.starts_with(service)) {
            return Err(Refusal::Fails(ENOENT));
        }
        let path = self.call.resolve(AT_FDCWD, &path, Links::Follow)?;
        if !self.paths.may_change(&path) {
            return forbidden(format!("{verb} the socket {}", path.display()));
        }
        Ok(Answer::Proceed)
    }

    fn raw_address(&self, address: u64, length: u64) -> Ruling<Vec<u8>> {
        self.call.bytes(address, (length as u32 as usize).min(size_of::<sockaddr_storage>()))
    }
}

fn parse(raw: &[u8]) -> Address {
    let internet = |ip: Option<IpAddr>| {
        let port = u16::from_be_bytes(field(raw, offset_of!(sockaddr_in, sin_port))?);
        Some(Address::Internet(SocketAddr::new(ip?.to_canonical(), port)))
    };
    let parsed = match field(raw, 0).map(u16::from_ne_bytes).map(c_int::from) {
        Some(AF_INET) => {
            internet(field::<4>(raw, offset_of!(sockaddr_in, sin_addr)).map(IpAddr::from))
        }
        Some(AF_INET6) => {
            internet(field::<16>(raw, offset_of!(sockaddr_in6, sin6_addr)).map(IpAddr::from))
        }
        Some(AF_UNIX) => {
            // An abstract name begins with a zero.
            let name = raw[offset_of!(sockaddr_un, sun_path)..].split(|byte| *byte == 0).next();
            let name = name.filter(|name| !name.is_empty());
            name.map(|name| Address::Unix(Path::new(OsStr::from_bytes(name)).into()))
        }
        _ => None,
    };
    parsed.unwrap_or(Address::Other)
}

fn field<const N: usize>(raw: &[u8], offset: usize) -> Option<[u8; N]> {
    raw.get(offset..)?.first_chunk().copied()
}

fn name_of(socket: &OwnedFd) -> Ruling<Address> {
    let mut raw = [0u8; size_of::<sockaddr_storage>()];
    let mut length = raw.len() as socklen_t;
    // SAFETY: the kernel writes at most `length` bytes.
    checked(unsafe { getsockname(socket.as_raw_fd(), raw.as_mut_ptr().cast(), &mut length) })?;
    Ok(parse(&raw))
}

fn kind_of(socket: &OwnedFd) -> Ruling<c_int> {
    let mut kind: c_int = 0;
    let mut length = size_of::<c_int>() as socklen_t;
    // SAFETY: the kernel writes at most `length` bytes.
    checked(unsafe {
        getsockopt(socket.as_raw_fd(), SOL_SOCKET, SO_TYPE, (&raw mut kind).cast(), &mut length)
    })?;
    Ok(kind)
}
