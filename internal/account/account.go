package account

import (
	"os"
	"os/user"
	"strconv"
)

// Name describes an account. SudoUser is who its process says that it acts for, which is believed only of root.
func Name(uid int, sudoUser string) string {
	name := "uid " + strconv.Itoa(uid)
	if found, err := user.LookupId(strconv.Itoa(uid)); err == nil {
		name = found.Username + " (" + name + ")"
	}
	if uid == 0 && sudoUser != "" {
		name += ", through sudo from " + sudoUser
	}
	return name
}

// SudoUser returns who started this process through sudo, or "".
func SudoUser() string { return os.Getenv("SUDO_USER") }

// Own describes the account that runs this process.
func Own() string { return Name(os.Getuid(), SudoUser()) }
