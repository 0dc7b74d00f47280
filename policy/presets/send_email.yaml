# What `approval.ask: [send_email]` holds, beside the mail ports: the calls of well-known APIs that send mail.
http:
  ask:
    - POST api*.sendgrid.com/v3/mail/send
    - POST api*.mailgun.net/v3/*/messages*
    - POST api.postmarkapp.com/email/**
    - POST api.resend.com/emails/**
    - POST api.resend.com/broadcasts/*/send
    - POST api.brevo.com/v3/smtp/email
    - POST api.mailjet.com/*/send
    - POST api*.sparkpost.com/api/v1/transmissions
    - POST api.mailersend.com/v1/*email
    - POST mandrillapp.com/api/*/messages/send*
    - POST *.api.mailchimp.com/3.0/campaigns/*/actions/send
    - POST email.*.amazonaws.com/
    - POST email.*.amazonaws.com/v2/email/outbound-*
    - POST gmail.googleapis.com/**/send
    - POST www.googleapis.com/**/gmail/**/send
    - POST graph.microsoft.com/**/sendMail
    - POST graph.microsoft.com/**/messages/*/send
    - POST graph.microsoft.com/**/messages/*/reply*
    - POST graph.microsoft.com/**/messages/*/forward
