package doctor

import (
	"cmp"
	"context"
	"log/slog"
	"net"

	"boardwatch/daemon"
	"boardwatch/mqtt"
	"boardwatch/mqtt/message"
	"boardwatch/web"
)

// checkBroker checks the login and the access rules of an external broker.
func (b *boardChecker) checkBroker(ctx context.Context) []Finding {
	if b.config.MQTT.Broker == "" {
		return nil
	}
	access, err := mqtt.ProbeAccess(ctx, b.config.MQTT, b.config.Board)
	if err != nil {
		return []Finding{configurationCheck.parseProblem(Failed, err.Error())}
	}
	if access.Problem != nil {
		return []Finding{brokerCheck.parseProblem(Failed, access.Problem.Message)}
	}
	encryption := "without TLS"
	if access.Encrypted {
		encryption = "over TLS"
	}
	filter := message.FormatTopic(b.config.Board, "#")
	grantAccessStep := "in the broker's access rules, let this user read and write " + filter
	findings := []Finding{brokerCheck.newFinding("logged in to %s %s", access.Broker, encryption)}
	switch {
	case access.PublishRefused:
		findings = append(findings, brokerCheck.newFinding(
			"the broker refuses a message on %s, so it may also drop the moves",
			message.FormatTopic(b.config.Board, mqtt.ProbeTopic)).withLevel(Failed, grantAccessStep))
	case access.PublishUnknown:
		findings = append(findings, brokerCheck.newFinding(
			"the permission to publish was not checked, as the broker reports it only with MQTT 5").
			withLevel(Warning, "watch "+filter+" with mosquitto_sub while the daemon runs"))
	default:
		findings = append(findings, brokerCheck.newFinding("the board may publish under %s", filter))
	}
	if access.CommandsRefused {
		findings = append(findings, brokerCheck.newFinding("the broker refuses the subscription to the command topic").
			withLevel(Warning, grantAccessStep))
	}
	if access.Online && !b.isDaemonRunning() {
		findings = append(findings, brokerCheck.newFinding("a daemon is already online with the id %s", b.config.Board).
			withLevel(Warning, "if it is this board's daemon, run doctor with its --listen and --state-dir; "+
				"otherwise give this board another id"))
	}
	return findings
}

// checkAddresses checks that the embedded broker and the page can listen, unless a running daemon uses their ports.
func (r *checkRun) checkAddresses(daemonRunning bool) (findings []Finding) {
	if r.config.MQTT.Broker == "" {
		address := cmp.Or(r.config.MQTT.EmbeddedAddress, mqtt.DefaultAddress)
		findings = append(findings, checkEmbeddedBrokerAddress(address, daemonRunning))
	}
	if !daemonRunning && r.config.Listen != daemon.ListenOff {
		findings = append(findings, checkPageAddress(r.config.Listen))
	}
	return findings
}

func checkEmbeddedBrokerAddress(address string, daemonRunning bool) Finding {
	if daemonRunning {
		return brokerCheck.newFinding("the running daemon has an embedded broker on %s", address)
	}
	broker, err := mqtt.StartBroker(address, slog.New(slog.DiscardHandler))
	if err != nil {
		return brokerCheck.parseProblem(Failed, err.Error())
	}
	broker.Close()
	return brokerCheck.newFinding("the embedded broker can listen on %s", address)
}

// checkPageAddress checks configuredAddress or, if that is empty, the default address.
func checkPageAddress(configuredAddress string) Finding {
	address := cmp.Or(configuredAddress, web.DefaultAddress)
	listener, err := net.Listen("tcp", address)
	switch {
	case err == nil:
		_ = listener.Close()
		return pageCheck.newFinding("the page can be served on %s", address)
	case configuredAddress == "":
		return pageCheck.newFinding("%s is in use, so the page would get a random free port", address).
			withLevel(Warning, "set listen to a free address")
	default:
		return pageCheck.newFinding("%v", err).
			withLevel(Failed, "stop the program that listens there, or set listen to another address")
	}
}
